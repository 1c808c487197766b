//! Chromium without a window, driven over the pipes of its DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use super::*;

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// That of the tab.
    session: Option<Value>,
    calls: u32,
}

impl Browser {
    /// Shows the page of the lab's project in a window of this width.
    pub fn view(lab: &Lab, width: u32) -> Self {
        let page = lab.root.join("page.html");
        lab.run(&["view", "--output", page.to_str().unwrap()]);
        let mut chromium = lab.command("sh".as_ref());
        chromium.env("PATH", std::env::var_os("PATH").unwrap());
        // It reads its commands from descriptor 3 and answers on 4.
        chromium.args([
            "-c",
            r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
            "sh",
        ]);
        chromium.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--no-first-run",
        ]);
        chromium.args([
            "--disable-background-networking",
            "--disable-component-update",
        ]);
        // SAFETY: the call has no preconditions.
        chromium.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
        chromium.arg(format!(
            "--user-data-dir={}",
            lab.root.join(format!("browser-{width}")).display()
        ));
        let mut process = chromium
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            answers,
            session: None,
            calls: 0,
        };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        let window =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", window);
        browser.call(
            "Page.navigate",
            json!({"url": format!("file://{}", page.display())}),
        );
        browser.wait_until("location.protocol == 'file:' && document.readyState == 'complete'");
        browser
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.answers.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium has ended");
            let mut message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                assert_eq!(message["error"], Value::Null);
                return message["result"].take();
            }
        }
    }

    /// The value of some JavaScript, in which `$` finds an element.
    pub fn eval(&mut self, script: &str) -> Value {
        let expression =
            format!("var $ = (selector) => document.querySelector(selector); {script}");
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true}),
        );
        assert_eq!(answer["exceptionDetails"], Value::Null, "{script}");
        answer["result"]["value"].take()
    }

    pub fn wait_until(&mut self, condition: &str) {
        eventually(condition, || self.eval(condition) == true);
    }

    /// What the reader sees of an element.
    pub fn text(&mut self, selector: &str) -> String {
        self.eval(&format!("$({selector:?}).innerText"))
            .as_str()
            .unwrap()
            .to_owned()
    }

    pub fn click(&mut self, selector: &str) {
        self.eval(&format!(
            "var node = $({selector:?}); node.focus(); node.click()"
        ));
    }

    pub fn fill(&mut self, selector: &str, value: &str) {
        let event = "new Event('input', {bubbles: true})";
        self.eval(&format!(
            "$({selector:?}).value = {value:?}; $({selector:?}).dispatchEvent({event})"
        ));
    }

    pub fn is_in_view(&mut self, selector: &str) -> bool {
        let script = format!(
            "var node = $({selector:?}), box = node.getBoundingClientRect();
            node.contains(document.elementFromPoint(box.left + 2, box.top + 2))"
        );
        self.eval(&script) == true
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends when its pipe closes.
        self.process.stdin = None;
        self.process.wait().unwrap();
    }
}
