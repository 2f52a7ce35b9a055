//! A model's reasoning goes back to its server as it came, with the results of its tool calls.

use serde_json::{Value, json};

use crate::server::{Server, reply};
use crate::tools;

/// The assistant's message in the second request, after the server has sent `first`. A list is a
/// stream of events.
fn sent_back(provider: &str, first: Value) -> Value {
    let server = Server::start(move |request| {
        let has_result =
            request.body.contains(r#""role":"tool""#) || request.body.contains("tool_result");
        if has_result { reply("Answer: 42") } else { Some((200, first.to_string())) }
    });
    let model = format!(r#"{provider}("m", url: "{}", max_tokens: 3000)"#, server.url);
    tools::project(&model, "tools: [calculator()]").run(["run", "a.cider"]).succeeds();
    let second = server.requests().into_iter().rfind(|request| request.body.contains("6 times 7"));
    second.unwrap().json()["messages"][1].take()
}

fn call() -> Value {
    json!({"id": "c1", "type": "function", "function": {"name": "calculator", "arguments": r#"{"expression":"6*7"}"#}})
}

/// A stream of these deltas, and then a call.
fn chat_stream(deltas: impl IntoIterator<Item = Value>) -> Value {
    let events = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let last =
        json!({"choices": [{"delta": {"tool_calls": [call()]}, "finish_reason": "tool_calls"}]});
    events.chain([last]).collect()
}

#[test]
fn anthropics_blocks_keep_their_order() {
    let thinking = |text: &str| json!({"type": "thinking", "thinking": text, "signature": "S"});
    let using = |id: &str| json!({"type": "tool_use", "id": id, "name": "calculator", "input": {"expression": "1"}});
    let blocks = [
        thinking("One."),
        json!({"type": "text", "text": "First this."}),
        using("c1"),
        json!({"type": "redacted_thinking", "data": "D"}),
        thinking("Two."),
        using("c2"),
    ];
    let plain = json!({"content": blocks, "stop_reason": "tool_use"});
    assert_eq!(sent_back("anthropic", plain)["content"], json!(blocks));

    let mut events = vec![json!({"type": "message_start", "message": {}})];
    for (index, block) in blocks.iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
    }
    events[6]["content_block"]["input"] = json!({});
    let input = json!({"type": "input_json_delta", "partial_json": r#"{"expression": "1"}"#});
    events.push(json!({"type": "content_block_delta", "index": 5, "delta": input}));
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}));
    assert_eq!(sent_back("anthropic", json!(events))["content"], json!(blocks));
}

#[test]
fn openrouters_fragments_are_joined_into_signed_blocks() {
    let sealed = json!({"type": "reasoning.encrypted", "data": "D", "index": 1});
    let fragments = [
        json!({"type": "reasoning.text", "format": "f", "index": 0, "text": "Let ", "signature": ""}),
        json!({"type": "reasoning.text", "format": "f", "index": 0, "text": "me."}),
        json!({"type": "reasoning.text", "format": "f", "index": 0, "signature": "S"}),
        sealed.clone(),
        sealed.clone(),
        json!({"type": "reasoning.text", "index": 0, "text": "Again."}),
        json!({"type": "reasoning.text", "index": 0, "text": null, "signature": "T"}),
    ];
    let stream = chat_stream(fragments.map(|fragment| json!({"reasoning_details": [fragment]})));
    let blocks = json!([
        {"type": "reasoning.text", "format": "f", "index": 0, "text": "Let me.", "signature": "S"},
        sealed,
        sealed,
        {"type": "reasoning.text", "index": 0, "text": "Again.", "signature": "T"},
    ]);
    assert_eq!(sent_back("openrouter", stream)["reasoning_details"], blocks);
}

#[test]
fn each_compatible_server_gets_its_own_field_back_and_no_other() {
    let thought =
        |text: &str| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let mut signed = call();
    signed["extra_content"] = json!({"google": {"thought_signature": "S"}});
    let vllm =
        json!({"role": "assistant", "content": "", "tool_calls": [call()], "reasoning": "Let me."});
    let mistral = json!({"role": "assistant", "tool_calls": [call()],
        "content": [thought("Let me."), {"type": "text", "text": "So far."}]});
    let gemini = json!({"role": "assistant", "content": "", "tool_calls": [signed]});
    for message in [&vllm, &mistral, &gemini] {
        let plain = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}]});
        assert_eq!(&sent_back("openai", plain), message);
    }
    let pieces = ["Let ", "me."].map(|text| json!({"reasoning": text}));
    assert_eq!(sent_back("openai", chat_stream(pieces)), vllm);
    let pieces = [json!([thought("Let ")]), json!([thought("me.")]), json!("So "), json!("far.")];
    assert_eq!(
        sent_back("openai", chat_stream(pieces.map(|piece| json!({"content": piece})))),
        mistral
    );
}

#[test]
fn ollama_gets_its_thinking_back() {
    let stream = json!([
        {"message": {"content": "", "thinking": "Let "}, "done": false},
        {"message": {"content": "", "thinking": "me.", "tool_calls": [call()]}, "done": true, "done_reason": "stop"},
    ]);
    assert_eq!(sent_back("ollama", stream)["thinking"], "Let me.");
}
