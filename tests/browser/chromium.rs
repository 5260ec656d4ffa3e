//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::{
    cell::{Cell, RefCell},
    fs::{self, File},
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    process::{Child, ChildStdin, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};

use crate::support::{Scratch, command, eventually, program};

const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

const FLAGS: [&str; 9] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // A name for loopback that is not a secure context.
    "--host-resolver-rules=MAP loopback.test 127.0.0.1",
];

/// A browser with one tab. It ends on drop, and also when this program does.
pub struct Browser {
    child: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    last_id: Cell<u64>,
    session: Option<String>,
    events: RefCell<Vec<Value>>,
    profile: Scratch,
}

impl Browser {
    pub fn start() -> Self {
        let profile = Scratch::new();
        let mut chromium = command("sh");
        // Chromium reads commands from descriptor 3 and answers on 4.
        chromium.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]);
        chromium.arg(program("chromium")).args(FLAGS);
        chromium.arg(format!("--user-data-dir={}", profile.join("data")));
        // Its sandbox refuses to run as root.
        if fs::metadata(profile.path()).unwrap().uid() == 0 {
            chromium.arg("--no-sandbox");
        }
        chromium.stdin(Stdio::piped()).stdout(Stdio::piped());
        chromium.stderr(File::create(profile.join("log")).unwrap());
        let mut child = chromium.spawn().unwrap();

        let answers = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let texts = answers.split(0).map_while(Result::ok);
            let mut parsed = texts.map_while(|text| serde_json::from_slice(&text).ok());
            parsed.try_for_each(|message| sender.send(message))
        });
        let mut browser = Self {
            commands: child.stdin.take().unwrap(),
            child,
            messages,
            last_id: Cell::default(),
            session: None,
            events: RefCell::default(),
            profile,
        };
        browser.open_tab();
        browser
    }

    fn open_tab(&mut self) {
        let tab = self.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        let attached = self.call("Target.attachToTarget", attach);
        self.session = attached["sessionId"].as_str().map(str::to_owned);
        self.call("Runtime.enable", json!({}));
        self.call("Log.enable", json!({}));
        let focused = json!({"enabled": true});
        self.call("Emulation.setFocusEmulationEnabled", focused);
        self.resize(1440, 900);
    }

    /// Any command of the protocol.
    #[track_caller]
    pub fn call(&self, method: &str, parameters: Value) -> Value {
        self.try_call(method, parameters).expect(method)
    }

    fn try_call(&self, method: &str, parameters: Value) -> Result<Value, Value> {
        self.last_id.update(|id| id + 1);
        let mut command = json!({"id": self.last_id.get(), "method": method, "params": parameters});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(session);
        }
        let _ = (&self.commands).write_all(format!("{command}\0").as_bytes());
        loop {
            let Ok(mut message) = self.messages.recv_timeout(WAIT_TIMEOUT) else {
                panic!("no answer to {method}: {}", self.profile.read("log"));
            };
            if message["id"] != command["id"] {
                self.events.borrow_mut().push(message);
            } else if message["error"].is_null() {
                return Ok(message["result"].take());
            } else {
                return Err(message["error"].take());
            }
        }
    }

    pub fn resize(&self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// Loads a page afresh, even if only its fragment differs from the last one's.
    pub fn visit(&self, url: &str) {
        for url in ["about:blank", url] {
            self.call("Page.navigate", json!({"url": url}));
            let page = url.split(['?', '#']).next().unwrap();
            let loaded = format!(
                "location.href.startsWith({}) && document.readyState === 'complete'",
                json!(page)
            );
            eventually(url, || self.try_run(&loaded) == Ok(json!(true)));
        }
    }

    /// The value of an expression, or of the promise that it gives.
    #[track_caller]
    pub fn run(&self, expression: &str) -> Value {
        self.try_run(expression).expect(expression)
    }

    pub fn try_run(&self, expression: &str) -> Result<Value, Value> {
        let script = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut outcome = self.try_call("Runtime.evaluate", script)?;
        match outcome["exceptionDetails"].take() {
            Value::Null => Ok(outcome["result"]["value"].take()),
            exception => Err(exception),
        }
    }

    /// The text of each element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all = format!("document.querySelectorAll({})", json!(selector));
        let texts = self.run(&format!("Array.from({all}, (it) => it.textContent)"));
        serde_json::from_value(texts).unwrap()
    }

    /// Waits until an element that matches contains `text`.
    #[track_caller]
    pub fn sees(&self, selector: &str, text: &str) {
        eventually(&format!("{text:?} in {selector}"), || {
            let texts = self.texts(selector);
            let is_seen = texts.iter().any(|found| found.contains(text));
            if is_seen { Ok(()) } else { Err(texts) }
        });
    }

    /// Goes to another view of the page that is open.
    pub fn go(&self, fragment: &str) {
        self.run(&format!("location.hash = {}", json!(fragment)));
    }

    /// Clicks, with the mouse, the first element that matches and contains `text`.
    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        let at = self.point(selector, text);
        self.click_at(at);
    }

    /// Then takes the pointer away, where it holds no row still.
    pub fn click_at(&self, at: [f64; 2]) {
        self.mouse("mousePressed", "left", at);
        self.mouse("mouseReleased", "left", at);
        self.mouse("mouseMoved", "none", [0.0, 0.0]);
    }

    fn mouse(&self, kind: &str, button: &str, [x, y]: [f64; 2]) {
        let event = json!({"type": kind, "x": x, "y": y, "button": button, "clickCount": 1});
        self.call("Input.dispatchMouseEvent", event);
    }

    /// Rests the pointer on the first element that matches and contains `text`, and tells where.
    #[track_caller]
    pub fn point(&self, selector: &str, text: &str) -> [f64; 2] {
        let (selector, text) = (json!(selector), json!(text));
        let centre = format!(
            "(() => {{
                const all = [...document.querySelectorAll({selector})];
                const element = all.find((it) => it.textContent.includes({text}));
                element.scrollIntoView({{ block: 'nearest' }});
                const box = element.getBoundingClientRect();
                const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
                const isStill = document.getAnimations().length === 0;
                return isStill && element.contains(document.elementFromPoint(x, y)) && [x, y];
            }})()"
        );
        let at = eventually(&format!("{text} in {selector} to be in reach"), || {
            serde_json::from_value(self.try_run(&centre).ok()?).ok()
        });
        self.mouse("mouseMoved", "none", at);
        at
    }

    /// Presses a character, or a named key such as `Enter`.
    pub fn press(&self, key: &str) {
        let (code, text) = match key {
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            _ if key.len() > 1 => (0, ""),
            _ => (0, key),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn type_text(&self, text: &str) {
        text.chars().for_each(|key| self.press(&key.to_string()));
    }

    /// Uncaught exceptions, and whatever the content security policy had to stop.
    pub fn faults(&self) -> Vec<Value> {
        self.run("0");
        let is_fault = |event: &&Value| {
            event["method"] == "Runtime.exceptionThrown"
                || event["params"]["entry"]["source"] == "security"
        };
        let events = self.events.borrow();
        events.iter().filter(is_fault).cloned().collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
