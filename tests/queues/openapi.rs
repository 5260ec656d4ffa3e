//! The committed OpenAPI documents are those that the server serves.

use std::path::Path;

#[test]
fn the_committed_documents_have_not_drifted() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("openapi");
    let catalog = queuelens::api::catalog();
    let v3 = catalog
        .openapi_v3()
        .map(|(name, document)| (format!("v3.{}", name.replace('/', ".")), document));
    let documents: Vec<_> = v3.chain([("v2".into(), catalog.openapi_v2())]).collect();
    for (name, document) in &documents {
        let (path, text) = (
            folder.join(format!("{name}.json")),
            format!("{document:#}\n"),
        );
        if std::env::var_os("UPDATE_OPENAPI").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        let is_current = std::fs::read_to_string(&path).is_ok_and(|committed| committed == text);
        assert!(
            is_current,
            "{name} has drifted: run UPDATE_OPENAPI=1 cargo test --test queues openapi"
        );
    }
    assert_eq!(folder.read_dir().unwrap().count(), documents.len());
}
