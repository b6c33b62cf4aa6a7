use serde_json::{Value, json};

use super::*;

fn parse(text: &str) -> Result<Arc<Config>, ConfigError> {
    reader::read(Path::new("/repo/kubetf.toml"), text.into())
}

#[test]
fn reads_every_key_from_a_file_saved_on_windows() {
    let text = "\u{feff}version = 1\r\n\
        exclude = [\"examples/**\", \"./old/\", \"*.gen.tf\"]\r\n\
        schemas = [\"crds\"]\r\n\
        severity = { deprecated = \"off\", dangling-reference = \"warning\" }\r\n\
        [environments.prod]\r\n\
        var-files = [\"env/prod.tfvars\"]\r\n\
        workspace = \"prod\"\r\n\
        context = \"prod-eu\"\r\n";
    let config = parse(text).unwrap();

    let severities = [(Code::DanglingReference, Some(Severity::Warning)), (Code::Deprecated, None)];
    assert_eq!(config.severities, severities.into());
    assert_eq!(config.schemas[0].path, Path::new("/repo/crds"));
    let prod = Environment {
        var_files: vec!["env/prod.tfvars".into()],
        workspace: Some("prod".into()),
        context: Some("prod-eu".into()),
    };
    assert_eq!(config.environments["prod"], prod);

    for path in ["examples/a/main.tf", "old/deep/main.tf", "a.gen.tf"] {
        assert!(config.excludes(&Path::new("/repo").join(path)), "{path}");
    }
    for path in ["main.tf", "older/main.tf", "site/a.gen.tf", "site/examples/main.tf"] {
        assert!(!config.excludes(&Path::new("/repo").join(path)), "{path}");
    }
}

#[test]
fn an_error_names_its_line_and_the_nearest_name() {
    for (text, expected) in [
        ("\nexlude = []", ":2: unknown key `exlude`: the nearest is `exclude`"),
        ("[severity]\ndrfit = \"off\"", ":2: unknown code `drfit`: the nearest is `drift`"),
        ("[severity]\ndrift = \"warn\"", ":2: unknown severity `warn`: the nearest is `warning`"),
        (
            "[environments.a]\n\nvar_files = []",
            ":3: unknown key `var_files`: the nearest is `var-files`",
        ),
        ("trusted = true", ":1: unknown key `trusted`"),
        ("exclude = \"a\"", ":1: `exclude` must be a list of strings"),
        ("exclude = [\n\"[\"]", ":2: error parsing glob"),
        ("future = 1\nversion = 2", ":2: its version is 2"),
        ("[environments.a]\nworkspace = \"../b\"", ":2: `../b` is not a valid workspace name"),
        ("\n\n[oops", ":3: "),
    ] {
        let message = parse(text).unwrap_err().describe(Path::new("/repo"));
        assert!(message.starts_with(&format!("kubetf.toml{expected}")), "{message}");
    }
}

#[test]
fn the_json_schema_names_what_the_reader_takes() {
    let text = include_str!("../../../../docs/kubetf.schema.json");
    let schema: Value = serde_json::from_str(text).unwrap();
    let properties = &schema["properties"];

    assert_eq!(keys_of(properties), reader::KEYS);
    let environment = &properties["environments"]["additionalProperties"]["properties"];
    assert_eq!(keys_of(environment), reader::ENVIRONMENT_KEYS);
    let codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
    assert_eq!(properties["severity"]["propertyNames"]["enum"], json!(codes));
}

fn keys_of(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}
