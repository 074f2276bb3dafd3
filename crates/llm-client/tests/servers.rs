//! The client against each way in which servers are known to behave.
#![allow(clippy::unwrap_used)]

use std::ops::ControlFlow;
use std::time::Duration;

use divvy_llm_client::*;
use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

const KEY: &str = "sk-very-secret";

fn client(server: &ScriptedServer, change: impl FnOnce(&mut HttpOptions)) -> HttpModel {
    let mut options = HttpOptions::default();
    options.retry_max_wait = Duration::from_millis(2);
    change(&mut options);
    HttpModel::new(Endpoint::new(&server.url(), Some(KEY), Proxies::default()).unwrap(), "scripted", options)
}

fn request(text: &str) -> Request {
    let messages = vec![Message::system("Be brief."), Message::user(text)];
    Request { messages, max_tokens: Some(1000), seed: Some(1), ..Request::default() }
}

async fn ask(model: &HttpModel, text: &str) -> Result<Reply, ModelError> {
    model.complete(&request(text), &mut |_: Progress<'_>| ControlFlow::Continue(())).await
}

async fn reply_to(answers: impl IntoIterator<Item = Answer>) -> (Result<Reply, ModelError>, ScriptedServer) {
    let server = ScriptedServer::replies(answers);
    (ask(&client(&server, |_| {}), "hi").await, server)
}

fn deltas(deltas: &[Value]) -> Answer {
    let events = deltas.iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})));
    Answer::raw(events.chain(["data: [DONE]\n\n".to_owned()]))
}

#[tokio::test]
async fn an_untidy_stream_reads_whole_byte_by_byte() {
    let stream = ":\n\ndata:{\"choices\":[{\"delta\":{\"reasoning\":\"hm\"}}]}\r\n\r\n\
        data: {\"choices\":[{\"delta\":{\"content\":\"温度\"},\"finish_reason\":\"length\"}]}\n\n\
        data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":2}}";
    let reply = reply_to([Answer::raw(stream.as_bytes().chunks(1))]).await.0.unwrap();
    assert_eq!((&*reply.text, &*reply.reasoning, reply.finish), ("温度", "hm", Finish::Length));
    assert_eq!(reply.usage, Usage { input: 7, output: 2 });
}

#[tokio::test]
async fn calls_are_told_apart_without_ids_or_indices() {
    for index in [json!(null), json!(0)] {
        let part = |name: Option<&str>, arguments: &str| json!({"tool_calls": [{"index": index, "function": {"name": name, "arguments": arguments}}]});
        let answer = deltas(&[
            part(Some("a"), "{\"x\""),
            part(None, ":1}"),
            part(Some("a"), "{}"),
            part(Some("b"), "{}"),
        ]);
        let calls = reply_to([answer]).await.0.unwrap().tool_calls;
        let seen: Vec<_> = calls.iter().map(|call| (&*call.name, &*call.arguments)).collect();
        assert_eq!(seen, [("a", "{\"x\":1}"), ("a", "{}"), ("b", "{}")]);
        assert_ne!(calls[0].id, calls[1].id);
    }
}

#[tokio::test]
async fn passing_faults_are_retried_and_their_text_is_void() {
    let half = "data: {\"choices\":[{\"delta\":{\"content\":\"half\"}}]}\n\n";
    let (reply, server) = reply_to([
        Answer::status(429, "slow down").header("retry-after", 0),
        Answer::status(503, "loading"),
        Answer::raw([half]),
        Answer::raw([half, "data: {\"error\":{\"message\":\"busy\"}}\n\n"]),
        Answer::raw([half, "error: {\"message\":\"busy\"}\n\ndata: [DONE]\n\n"]),
        Answer::status(200, json!({"choices": [{"message": {"content": "whole"}, "finish_reason": "stop"}]})),
    ])
    .await;
    assert_eq!((&*reply.unwrap().text, server.requests().len()), ("whole", 6));
}

#[tokio::test]
async fn retry_after_is_obeyed_up_to_the_cap() {
    let limited = |seconds| Answer::status(429, "").header("retry-after", seconds);
    let server = ScriptedServer::replies([limited("0.01"), limited("900"), Answer::text("ok")]);
    let model = client(&server, |options| options.retry_max_wait = Duration::from_millis(20));
    let mut waits = Vec::new();
    let mut observer = |progress: Progress<'_>| {
        if let Progress::Retrying { wait, .. } = progress {
            waits.push(wait.as_millis());
        }
        ControlFlow::Continue(())
    };
    model.complete(&request("hi"), &mut observer).await.unwrap();
    assert_eq!(waits, [10, 20]);
}

#[tokio::test]
async fn eight_failed_tries_end_it_and_a_refused_key_ends_it_at_once() {
    let (reply, server) = reply_to([Answer::status(500, "down")]).await;
    assert!(matches!(reply, Err(ModelError::Unavailable(_))));
    assert_eq!(server.requests().len(), 8);

    let (reply, server) = reply_to([Answer::status(401, format!("bad key {KEY}"))]).await;
    let said = reply.unwrap_err().to_string();
    assert!(said.contains("refused the key") && !said.contains(KEY), "{said}");
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_wrong_model_name_lists_the_real_ones() {
    let (reply, _) = reply_to([Answer::status(404, "model 'x' not found")]).await;
    assert!(matches!(reply, Err(ModelError::Refused { mend, .. }) if mend.ends_with("--model: scripted")));
}

#[tokio::test]
async fn refused_fields_and_roles_are_learnt_once() {
    let server = ScriptedServer::start(|request| match &request.body {
        body if body.get("max_tokens").is_some() => Answer::status(400, "use max_completion_tokens"),
        body if body.get("seed").is_some() => Answer::status(422, "extra input: seed"),
        body if body["messages"][0]["role"] == "system" => Answer::status(500, "System role not supported"),
        _ => Answer::text("ok"),
    });
    let model = client(&server, |_| {});
    ask(&model, "one").await.unwrap();
    ask(&model, "two").await.unwrap();
    let requests = server.requests();
    assert_eq!((requests.len(), requests[4].last()), (5, "Be brief.\n\ntwo"));
    assert_eq!(requests[4].body["max_completion_tokens"], 1000);
}

#[tokio::test]
async fn each_servers_window_is_kept_to_and_its_think_switch_used() {
    let servers = [
        (
            "/api/ps",
            json!({"models": [{"name": "scripted:latest", "context_length": 600}]}),
            "/reasoning_effort",
            json!("none"),
        ),
        (
            "/props",
            json!({"default_generation_settings": {"n_ctx": 600}}),
            "/chat_template_kwargs/enable_thinking",
            json!(false),
        ),
        (
            "/v1/models",
            json!({"data": [{"id": "scripted", "max_model_len": 600}]}),
            "/chat_template_kwargs/enable_thinking",
            json!(false),
        ),
        (
            "/api/v0/models",
            json!({"data": [{"id": "scripted", "loaded_context_length": 600}]}),
            "/reasoning_effort",
            json!("none"),
        ),
    ];
    for (route, answer, switch, off) in servers {
        let server = ScriptedServer::replies([Answer::text("ok")]).route(route, answer);
        let model = client(&server, |options| options.think = Some(false));
        assert_eq!(
            ask(&model, &"x".repeat(2000)).await,
            Err(ModelError::Overflow { window: Some(600) }),
            "{route}"
        );
        ask(&model, "hi").await.unwrap();
        let [sent] = &server.requests()[..] else { panic!("the long prompt was sent") };
        assert!(sent.body["max_tokens"].as_u64().unwrap() < 600);
        assert_eq!(sent.body.pointer(switch), Some(&off), "{route}");
    }
}

#[tokio::test]
async fn loud_and_silent_overflows_are_noticed() {
    let loud = Answer::status(400, json!({"error": {"type": "exceed_context_size_error", "n_ctx": 512}}));
    let cases =
        [(loud, Some(512)), (Answer::text("ok").usage(2048, 1), Some(2048)), (Answer::raw([""]), None)];
    for (answer, window) in cases {
        let server = ScriptedServer::replies([answer]);
        assert_eq!(
            ask(&client(&server, |_| {}), &"x".repeat(20_000)).await,
            Err(ModelError::Overflow { window })
        );
    }
}

#[tokio::test]
async fn an_observer_can_halt_and_the_users_time_out_applies() {
    let server = ScriptedServer::replies([Answer::hang(), Answer::text("x".repeat(100))]);
    let model = client(&server, |options| options.request_timeout = Some(Duration::from_millis(500)));
    let reply = model.complete(&request("hi"), &mut |_: Progress<'_>| ControlFlow::Break(())).await.unwrap();
    assert_eq!((reply.finish, reply.text.len()), (Finish::Halted, 16));
}

#[tokio::test]
async fn a_proxy_gets_the_whole_url_and_extra_fields_merge() {
    let proxy = ScriptedServer::replies([Answer::text("ok")]);
    let proxies = Proxies::from_vars(|name| {
        (name == "HTTP_PROXY").then(|| format!("http://me:pw@{}", proxy.address()))
    });
    let mut options = HttpOptions::default();
    options.extra = json!({"top_k": 5, "seed": null}).as_object().unwrap().clone();
    let model = HttpModel::new(Endpoint::new("model.test", None, proxies).unwrap(), "scripted", options);
    ask(&model, "hi").await.unwrap();
    let visit = proxy.visits().pop().unwrap();
    assert_eq!(visit.target, "http://model.test/v1/chat/completions");
    assert_eq!(visit.headers["proxy-authorization"], "Basic bWU6cHc=");
    assert_eq!((visit.body.get("top_k"), visit.body.get("seed")), (Some(&json!(5)), None));
}

fn whole(text: &str) -> Answer {
    Answer::status(200, json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}))
}

fn as_llama_cpp(server: ScriptedServer) -> ScriptedServer {
    server.route("/props", json!({"default_generation_settings": {"n_ctx": 4096}, "total_slots": 2}))
}

fn draft() -> Request {
    Request { opening: "def f(".into(), ..request("hi") }
}

#[tokio::test]
async fn a_reply_is_prefilled_only_where_a_trial_shows_that_it_is_continued() {
    for (trial, sent, is_prefilled) in
        [(" four", "x)", true), (" four", "def f(x)", true), ("Sure", "def f(x)", false)]
    {
        let server = as_llama_cpp(ScriptedServer::replies([whole(trial), Answer::text(sent)]));
        let model = client(&server, |_| {});
        let reply = model.complete(&draft(), &mut |_: Progress<'_>| ControlFlow::Continue(())).await.unwrap();
        let asked = &server.requests()[1];
        assert_eq!((&*reply.text, asked.last() == "def f("), ("def f(x)", is_prefilled));
        assert_eq!(asked.body["chat_template_kwargs"]["enable_thinking"], false);
    }
}

#[tokio::test]
async fn samples_share_one_request_as_far_as_the_server_has_slots() {
    let chunk = |index: u8, text: &str, finish: Option<&str>| {
        let choice = json!({"index": index, "delta": {"content": text}, "finish_reason": finish});
        format!("data: {}\n\n", json!({"choices": [choice]}))
    };
    let chunks = [chunk(1, "b", None), chunk(0, "a", Some("stop")), chunk(1, "c", Some("stop"))];
    let server = as_llama_cpp(ScriptedServer::replies([Answer::raw(chunks)]));
    let mut watches = [|_: Progress<'_>| ControlFlow::Continue(()); 2];
    let mut observers: Vec<&mut dyn Observer> = watches.iter_mut().map(|watch| watch as _).collect();
    let model = client(&server, |_| {});
    let replies = model.sample(&request("hi"), &mut observers).await.unwrap();
    assert!(replies.iter().map(|reply| &reply.text).eq(["a", "bc"]));
    assert_eq!((model.info().await.batch, server.requests().len()), (Some(2), 1));
}

#[tokio::test]
async fn thinking_past_its_budget_is_cut_off_and_the_model_answers_from_it() {
    let long = "hm ".repeat(100);
    for thinking in
        [deltas(&[json!({"reasoning": long})]), Answer::text(format!("<think>{long}</think>late"))]
    {
        let server = ScriptedServer::replies([thinking, Answer::text("prompt")]);
        let reply = ask(&client(&server, |options| options.think_budget = Some(10)), "hi").await.unwrap();
        assert_eq!(
            (&*reply.text, &server.requests()[1].body["reasoning_effort"]),
            ("prompt", &json!("none"))
        );
        assert!(server.requests()[1].last().contains("hm hm") && reply.reasoning.contains("hm hm"));
    }
}

#[tokio::test]
async fn a_likelihood_is_the_sum_over_the_given_text_where_the_server_can_say() {
    let tokens = json!([{"token": "a", "logprob": -1.5}, {"token": "b", "logprob": -0.25}, {"token": "", "logprob": -9.0}]);
    let scored = Answer::status(200, json!({"choices": [{"logprobs": {"content": tokens}}]}));
    let server = ScriptedServer::replies([whole(" four"), scored]);
    assert!(client(&server, |_| {}).likelihood(&draft(), "ab").await.is_none());
    let likelihood = client(&as_llama_cpp(server), |_| {}).likelihood(&draft(), "ab").await;
    assert_eq!(likelihood.map(|likelihood| likelihood.log_probability), Some(-1.75));
}

#[tokio::test]
async fn a_reply_leaves_a_margin_and_gpt_oss_gets_its_least_effort() {
    let server = as_llama_cpp(ScriptedServer::replies([Answer::text("ok")]));
    let mut options = HttpOptions::default();
    options.think = Some(false);
    let model = HttpModel::new(
        Endpoint::new(&server.url(), None, Proxies::default()).unwrap(),
        "gpt-oss:20b",
        options,
    );
    ask(&model, &"x".repeat(9600)).await.unwrap();
    let sent = &server.requests()[0].body;
    assert!(sent["max_tokens"].as_u64().unwrap() + 3200 * 11 / 10 < 4096, "{}", sent["max_tokens"]);
    assert_eq!([&sent["reasoning_effort"], &sent["chat_template_kwargs"]["reasoning_effort"]], ["low"; 2]);
}

#[tokio::test]
async fn a_model_is_chosen_by_the_size_that_its_server_tells() {
    let names = ["mid:7b", "large:latest"].map(str::to_owned);
    for (route, listing) in [
        ("/api/tags", json!({"models": [{"name": "large:latest", "details": {"parameter_size": "14.8B"}}]})),
        ("/api/v1/models", json!({"models": [{"key": "large:latest", "params_string": "26B-A4B"}]})),
        ("/v1/models", json!({"data": [{"id": "large:latest", "meta": {"n_params": 8_000_000_000_u64}}]})),
    ] {
        let server = ScriptedServer::replies([Answer::text("")]).route(route, listing);
        let endpoint = Endpoint::new(&server.url(), None, Proxies::default()).unwrap();
        assert_eq!(endpoint.choose_model(&names).await, Some("large:latest"), "{route}");
    }
}

#[tokio::test]
async fn a_window_counts_only_once_its_model_is_loaded() {
    let router = ScriptedServer::replies([Answer::text("")])
        .route("/props", json!({"role": "router", "default_generation_settings": {"n_ctx": 0}}))
        .route("/props?model=scripted", json!({"default_generation_settings": {"n_ctx": 8192}}));
    assert_eq!(client(&router, |_| {}).info().await.window, Some(8192));

    let listed = |state, window| json!({"data": [{"id": "scripted", "state": state, "loaded_context_length": window}]});
    let studio = ScriptedServer::replies([Answer::status(400, "loading failed"), whole("Hi")]);
    let studio = studio.route("/api/v0/models", listed("not-loaded", 131_072));
    let model = client(&studio, |_| {});
    assert_eq!(model.info().await.window, None);
    let _studio = studio.route("/api/v0/models", listed("loaded", 4096));
    assert_eq!(model.info().await.window, Some(4096));
}

#[tokio::test]
async fn ollamas_silent_faults_are_noticed() {
    let as_ollama = |answers: Vec<Answer>| {
        ScriptedServer::replies(answers)
            .route("/api/ps", json!({"models": [{"name": "scripted", "context_length": 4096}]}))
    };
    let overflow = Err(ModelError::Overflow { window: Some(4096) });
    let halved = as_ollama(vec![Answer::text("ok").usage(2050, 1)]);
    assert_eq!(ask(&client(&halved, |_| {}), &"1".repeat(9000)).await, overflow);

    let dropping = as_ollama(vec![Answer::text("ok").usage(3000, 1), Answer::text("ok").usage(1800, 1)]);
    let (model, mut longer) = (client(&dropping, |_| {}), request("hi"));
    ask(&model, "hi").await.unwrap();
    longer.messages.extend([Message::assistant("ok"), Message::user("more")]);
    assert_eq!(model.complete(&longer, &mut |_: Progress<'_>| ControlFlow::Continue(())).await, overflow);

    let failing =
        as_ollama(vec![deltas(&[json!({"content": "ha"}), json!({"content": ""})]), Answer::text("whole")]);
    assert_eq!(ask(&client(&failing, |_| {}), "hi").await.unwrap().text, "whole");
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_with_their_call() {
    let signed = json!({"google": {"thought_signature": "c2ln"}});
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{}"}, "extra_content": signed});
    let server = ScriptedServer::start(move |request| match &request.body["messages"][2] {
        Value::Null => deltas(&[json!({"reasoning_content": "hm"}), json!({"tool_calls": [call]})]),
        said if said["reasoning_content"].is_null() => Answer::status(
            400,
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        ),
        said if said["tool_calls"][0]["extra_content"].is_null() => Answer::status(
            400,
            json!([{"error": {"message": "Function call is missing a thought_signature"}}]),
        ),
        _ => Answer::text("ok"),
    });
    let (model, mut asked) = (client(&server, |_| {}), request("hi"));
    asked.tools.push(ToolSpec {
        name: "f".into(),
        description: String::new(),
        parameters: json!({"type": "object"}),
    });
    let watch = &mut |_: Progress<'_>| ControlFlow::Continue(());
    let Reply { tool_calls, reasoning, .. } = model.complete(&asked, watch).await.unwrap();
    asked
        .messages
        .extend([Message { tool_calls, reasoning, ..Message::assistant("") }, Message::tool("a", "done")]);
    model.complete(&asked, watch).await.unwrap();
    let said = &server.requests()[1].body["messages"][2];
    assert_eq!(
        (&said["reasoning_content"], &said["tool_calls"][0]["extra_content"]),
        (&json!("hm"), &signed)
    );
    // A session of an earlier release has kept neither.
    asked.messages[2].reasoning.clear();
    assert_eq!(client(&server, |_| {}).complete(&asked, watch).await.unwrap().text, "ok");
}

#[tokio::test]
async fn content_may_be_a_list_of_parts() {
    let thought = json!({"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]});
    let parts = [json!([thought]), json!([{"type": "text", "text": "a"}]), json!("b")];
    let reply = reply_to([deltas(&parts.map(|content| json!({"content": content})))]).await.0.unwrap();
    assert_eq!((&*reply.reasoning, &*reply.text), ("hm", "ab"));
}

fn owned_by(owner: &str, server: ScriptedServer) -> ScriptedServer {
    server.route("/v1/models", json!({"data": [{"id": "scripted", "owned_by": owner}]}))
}

#[tokio::test]
async fn hosted_servers_switch_thinking_off_their_own_way_or_get_a_low_effort() {
    let script = |request: &divvy_testkit::ChatRequest| match request.body["reasoning"]["enabled"] {
        Value::Bool(false) => Answer::status(400, "Reasoning is mandatory for this endpoint"),
        _ => Answer::text("ok"),
    };
    let cases = [
        ("openrouter", "reasoning", json!({"effort": "low"})),
        ("deepseek", "thinking", json!({"type": "disabled"})),
    ];
    for (owner, field, expected) in cases {
        let server = owned_by(owner, ScriptedServer::start(script));
        ask(&client(&server, |options| options.think = Some(false)), "hi").await.unwrap();
        assert_eq!(server.requests().last().unwrap().body[field], expected);
    }
}

#[tokio::test]
async fn tools_that_need_no_effort_get_none() {
    let server = ScriptedServer::start(|request| match request.body["reasoning_effort"].as_str() {
        Some("none") => Answer::native("f", json!({})),
        _ => Answer::status(
            400,
            "Function tools with reasoning_effort are not supported. Set reasoning_effort to 'none'.",
        ),
    });
    let tools = vec![ToolSpec { name: "f".into(), description: String::new(), parameters: json!({}) }];
    let (asked, watch) =
        (Request { tools, ..request("hi") }, &mut |_: Progress<'_>| ControlFlow::Continue(()));
    assert_eq!(client(&server, |_| {}).complete(&asked, watch).await.unwrap().tool_calls.len(), 1);
}

#[tokio::test]
async fn a_template_tells_of_native_calls_and_whether_a_reply_can_be_started() {
    let cases = [
        ("{{ tools }}{% if add_generation_prompt %}", NativeCalls::Server, true),
        ("{% if add_generation_prompt %}<think>", NativeCalls::None, false),
        ("{{ tools }}<|channel|>analysis", NativeCalls::Server, false),
    ];
    for (template, calls, prefills) in cases {
        let props = json!({"default_generation_settings": {"n_ctx": 4096}, "chat_template": template});
        let server = ScriptedServer::replies([whole(" four")]).route("/props", props);
        let model = client(&server, |_| {});
        assert_eq!((model.abilities().await.calls, model.prefills().await), (calls, prefills), "{template}");
    }
}
