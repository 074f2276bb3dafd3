//! An OpenAI-compatible server on a free loopback port, one thread a connection.

use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{Answer, ChatRequest, Visit};

type Script = dyn Fn(&ChatRequest) -> Answer + Send + Sync;

#[derive(Default)]
struct State {
    routes: HashMap<String, Value>,
    visits: Vec<Visit>,
    requests: Vec<ChatRequest>,
    faults: Vec<String>,
    stopped: bool,
}

/// When its last clone is dropped, it stops, and fails the test if a request was invalid or the script panicked.
#[derive(Clone)]
pub struct ScriptedServer(Arc<Running>);

struct Running {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl ScriptedServer {
    pub fn start(script: impl Fn(&ChatRequest) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || accept(&listener, &shared, Arc::new(script)));
        let models = json!({"object": "list", "data": [{"id": "scripted", "object": "model"}]});
        Self(Arc::new(Running { address, state })).route("/v1/models", models)
    }

    /// Gives the answers in order. The last repeats.
    pub fn replies(answers: impl IntoIterator<Item = Answer>) -> Self {
        let answers: Vec<Answer> = answers.into_iter().collect();
        assert!(!answers.is_empty(), "a scripted server needs an answer");
        Self::start(move |request| answers[request.index.min(answers.len() - 1)].clone())
    }

    /// Sets a fixed answer for a path such as `/props`. It can be chained, or called at any later time.
    pub fn route(&self, path: &str, answer: Value) -> Self {
        self.0.state.lock().routes.insert(path.into(), answer);
        self.clone()
    }

    /// The base URL, which ends in `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.0.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.address
    }

    /// The chat requests so far.
    pub fn requests(&self) -> Vec<ChatRequest> {
        self.0.state.lock().requests.clone()
    }

    /// All requests so far, probes too.
    pub fn visits(&self) -> Vec<Visit> {
        self.0.state.lock().visits.clone()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.state.lock().stopped = true;
        // Wakes the accepting thread.
        drop(TcpStream::connect(self.address));
        let faults = self.state.lock().faults.join("\n");
        assert!(faults.is_empty() || thread::panicking(), "the scripted server saw faults:\n{faults}");
    }
}

fn accept(listener: &TcpListener, state: &Arc<Mutex<State>>, script: Arc<Script>) {
    for stream in listener.incoming().take_while(|_| !state.lock().stopped).flatten() {
        let (state, script) = (state.clone(), script.clone());
        thread::spawn(move || serve(&stream, &state, &*script));
    }
}

fn serve(stream: &TcpStream, state: &Mutex<State>, script: &Script) {
    drop(stream.set_nodelay(true));
    let Some(visit) = Visit::read(stream) else { return };
    state.lock().visits.push(visit.clone());
    let is_chat = visit.method == "POST" && visit.path() == "/v1/chat/completions";
    let request = is_chat.then(|| record(state, &visit));
    let answer = match &request {
        Some(request) => answer_chat(request, script).unwrap_or_else(|fault| {
            state.lock().faults.push(format!("request {}: {fault}", request.index));
            Answer::status(400, json!({"error": {"message": "the scripted server saw a fault"}}))
        }),
        None => {
            let routes = &state.lock().routes;
            let fixed = routes.get(&visit.target).or(routes.get(visit.path()));
            fixed
                .map_or_else(|| Answer::status(404, "404 page not found"), |fixed| Answer::status(200, fixed))
        }
    };
    // A client may leave early on purpose.
    drop(answer.send(stream, request.as_ref()));
}

fn record(state: &Mutex<State>, visit: &Visit) -> ChatRequest {
    let requests = &mut state.lock().requests;
    let request =
        ChatRequest { body: visit.body.clone(), headers: visit.headers.clone(), index: requests.len() };
    requests.push(request.clone());
    request
}

fn answer_chat(request: &ChatRequest, script: &Script) -> Result<Answer, String> {
    request.validate()?;
    catch_unwind(AssertUnwindSafe(|| script(request))).map_err(|_| "the script panicked".into())
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use super::*;

    fn post(server: &ScriptedServer, messages: Value) -> String {
        let body = json!({"model": "scripted", "messages": messages}).to_string();
        let mut stream = TcpStream::connect(server.address()).unwrap();
        write!(stream, "POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    #[test]
    fn replies_come_in_order_and_the_last_repeats() {
        let server = ScriptedServer::replies([Answer::text("first"), Answer::text("second")]);
        for expected in ["first", "second", "second"] {
            assert!(post(&server, json!([{"role": "user", "content": "hi"}])).contains(expected));
        }
        assert_eq!(server.requests()[2].last(), "hi");
    }

    #[test]
    #[should_panic(expected = "request 0: no user message")]
    fn an_invalid_request_fails_the_test() {
        post(&ScriptedServer::replies([Answer::text("x")]), json!([]));
    }

    #[test]
    #[should_panic(expected = "the script panicked")]
    fn a_panic_in_the_script_fails_the_test() {
        post(&ScriptedServer::start(|_| panic!()), json!([{"role": "user", "content": "hi"}]));
    }
}
