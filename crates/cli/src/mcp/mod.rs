//! MCP servers on stdio. This is the only asynchronous code, and it starts only for these verbs.

pub mod memory;

use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

/// One call of a tool.
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    pub meta: Value,
}

impl Call {
    pub fn text(&self, name: &str) -> Result<&str> {
        self.arguments[name]
            .as_str()
            .ok_or_else(|| anyhow::anyhow!("`{name}` must be given as a string"))
    }
}

/// A tool that takes one string.
pub fn tool(name: &str, description: &str, argument: &str, annotations: Value) -> Value {
    let schema = json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]});
    json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations})
}

/// Serves until stdin closes. A failure of `answer` goes to the model as a tool error.
pub fn serve(
    name: &str,
    instructions: &str,
    tools: Vec<Value>,
    answer: impl Fn(&Call) -> Result<String> + Send + Sync + 'static,
) -> Result<()> {
    let config = json!({
        "protocolVersion": ServerConfig::default().protocol_version,
        "capabilities": {"tools": {}},
        "serverInfo": {"name": name, "version": env!("CARGO_PKG_VERSION")},
        "instructions": instructions,
    });
    let server = Server {
        config: serde_json::from_value(config)?,
        tools: serde_json::from_value(tools.into())?,
        answer: Arc::new(answer),
    };
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            server
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?;
            Ok(())
        })
}

type Answer = dyn Fn(&Call) -> Result<String> + Send + Sync;

struct Server {
    config: ServerConfig,
    tools: Vec<Tool>,
    answer: Arc<Answer>,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        self.config.clone()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.clone()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = Call {
            tool: request.name.into(),
            arguments: json!(request.arguments),
            meta: json!(context.meta),
        };
        let answer = self.answer.clone();
        let answered = tokio::task::spawn_blocking(move || answer(&call)).await;
        Ok(CallToolResponse::Complete(
            match answered.map_err(|error| ErrorData::internal_error(error.to_string(), None))? {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(error) => CallToolResult::error(vec![ContentBlock::text(format!(
                    "{:#}",
                    ::memory::store::error::explain(error)
                ))]),
            },
        ))
    }
}
