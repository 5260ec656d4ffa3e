//! nginx sending saved answers from its file cache: the ceiling for any server.

use std::thread::available_parallelism;

use crate::data::QUEUE;
use crate::rig::{PAGE, Site};
use crate::support::objects::{VISIBILITY_GROUP, cluster_queue_page};
use crate::support::{Http, Identity, Process, Scratch, command, free_port, program};

/// The version under which nginx can stand behind the aggregator.
pub const VERSION: &str = "v1alpha1";

pub struct Nginx {
    /// With the reader's token, which nginx ignores.
    pub http: Http,
    _workers: Vec<Process>,
    _root: Scratch,
}

impl Nginx {
    /// Copies discovery, a short page and the default page from `origin`, and serves them.
    pub fn mirror(site: &Site, origin: &Http) -> Self {
        let root = Scratch::new();
        let save =
            |name: &str, path: &str| root.write(name, origin.get(path).result().unwrap().body);
        let page = cluster_queue_page(QUEUE);
        let middle = format!("{page}?limit={PAGE}&offset={}", site.pending / 2);
        save("discovery", &format!("/apis/{VISIBILITY_GROUP}/{VERSION}"));
        save("page", &page);
        save(&format!("page{PAGE}"), &middle);

        let (pki, port) = (&site.cluster.pki, free_port());
        let file = root.write("nginx.conf", configuration(port, &pki.serving));
        let arguments = ["-e", "stderr", "-p", &root.join(""), "-c", &file];
        // One masterless process for each core: killing a master would orphan its workers.
        let mut workers: Vec<_> = (0..available_parallelism().unwrap().get())
            .map(|_| Process::spawn(command(program("nginx")).args(arguments)))
            .collect();
        let http = Http::tls(port, &pki.ca.pem, None).bearer(&site.reader().token);
        for worker in &mut workers {
            worker.until("nginx serves", |_| http.is_ok(&page));
        }
        assert_eq!(http.get(&middle).body, origin.get(&middle).body);
        Self {
            http,
            _workers: workers,
            _root: root,
        }
    }
}

fn configuration(port: u16, identity: &Identity) -> String {
    let Identity {
        cert_file,
        key_file,
    } = identity;
    format!(
        "daemon off;
        master_process off;
        pid nginx.pid;
        error_log stderr;
        events {{}}
        http {{
            client_body_temp_path temp;
            proxy_temp_path temp;
            fastcgi_temp_path temp;
            uwsgi_temp_path temp;
            scgi_temp_path temp;
            access_log off;
            default_type application/json;
            keepalive_requests 1000000000;
            open_file_cache max=16;
            server {{
                listen 127.0.0.1:{port} ssl http2 reuseport;
                ssl_protocols TLSv1.3;
                ssl_certificate {cert_file};
                ssl_certificate_key {key_file};
                root .;
                location = /apis/{VISIBILITY_GROUP}/{VERSION} {{ try_files /discovery =404; }}
                location /apis/{VISIBILITY_GROUP}/ {{ try_files /page$arg_limit =404; }}
            }}
        }}"
    )
}
