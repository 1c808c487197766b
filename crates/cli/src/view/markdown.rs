//! A reply as HTML that can load nothing and lead nowhere.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};

pub fn render(reply: &str) -> String {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let mut addresses = Vec::new();
    let events = Parser::new_ext(reply, options).filter_map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Some(Event::Text(markup)),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        // A link or an image is shown as its words, and then its address.
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            addresses.push(dest_url);
            None
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            Some(Event::Text(format!(" ({})", addresses.pop()?).into()))
        }
        // A reply's headings rank below those of the page.
        Event::Start(Tag::Heading { .. }) => Some(Event::Start(Tag::Heading {
            level: HeadingLevel::H4,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        })),
        Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(HeadingLevel::H4))),
        Event::SoftBreak => Some(Event::HardBreak),
        other => Some(other),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_is_rendered_and_markup_links_and_images_stay_text() {
        assert_eq!(
            render(
                "# A\n**b** `<i>` <img src=x> [c](javascript:d) ![e](//f.example/g.png)\n\n<script>h</script>"
            ),
            "<h4>A</h4>\n<p><strong>b</strong> <code>&lt;i&gt;</code> &lt;img src=x&gt; c (javascript:d) e (//f.example/g.png)</p>\n<p>&lt;script&gt;h&lt;/script&gt;</p>\n"
        );
    }
}
