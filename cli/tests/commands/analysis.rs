//! `analyze`, as far as it needs no compiled code. The scenarios have the smells and the coupling.

use serde_json::{Value, json};

use crate::project::Project;
use crate::trials::{commit, repository};

/// The worked example of Zhang, Keung, Xiao and Kabir.
const FIVE: &str = "from,to,attributes,methods\nA,B,5,5\nB,A,2,0\nB,C,1,2\nC,D,1,0\nC,E,1,3\nD,A,3,3\nE,A,2,0\n";

fn order(edges: &str, options: &str) -> Value {
    let project = Project::new();
    project.write("edges.csv", edges);
    let ran = project.ekstazi(&format!("analyze order --graph edges.csv --json {options}"));
    serde_json::from_str(&ran.exits(0).stdout).unwrap()
}

#[test]
fn the_five_classes_cost_what_the_paper_says() {
    let cost = |method| format!("{:.3}", order(FIVE, &format!("--method {method}"))["cost"].as_f64().unwrap());
    assert_eq!(["best", "ans", "nc", "scplx", "cwr"].map(cost), ["0.599", "0.599", "1.000", "0.707", "0.707"]);
    let best = order(FIVE, "");
    let stubs = best["stubs"].as_array().unwrap().iter().map(|stub| json!([stub["from"], stub["to"]]));
    assert_eq!(Vec::from_iter(stubs), [json!(["B", "A"]), json!(["B", "C"])]);
    assert_eq!((&best["order"][0], &best["merged_classes"]), (&json!("B"), &json!(5)));
    assert_eq!(order(FIVE, "--merge identical")["merged_classes"], 4);
}

#[test]
fn an_edge_list_may_come_from_a_spreadsheet_and_a_wrong_one_is_named() {
    let edges = "\u{feff}Methods,From,To,Attributes,inherits\r\n1, Café ,B,1,\r\n0,\"A, new\",B,0,TRUE\r\n,,,,\r\n9,B,\"A, new\",9,\r\n,Alone\r\n";
    let found = order(edges, "");
    assert_eq!((found["order"].as_array().unwrap().len(), &found["stubs"][0]["to"]), (4, &json!("A, new")));
    let project = Project::new();
    for (text, cause) in
        [("A;B;1;1", "first line"), ("from,to,attributes,methods\nA,B,1,many", "line 2: methods is `many`")]
    {
        project.write("edges.csv", text);
        project.ekstazi("analyze order --graph edges.csv").exits(2).says(cause);
    }
}

#[test]
fn a_hub_is_ranked_by_its_tests_time_and_by_how_often_it_changes() {
    let project = repository();
    project.ekstazi("analyze hubs").exits(1).says("ekstazi run");
    project.write("data/slow.txt", "");
    project.write("tests/Slow", "text data/slow.txt; ms=5000");
    project.write("tests/Bill", "text data/rate.txt; ms=1000");
    for rate in 21..24 {
        commit(&project, "data/rate.txt", &rate.to_string());
    }
    project.run("");
    let found: Value = serde_json::from_str(&project.ekstazi("analyze hubs --json").stdout).unwrap();
    let fields = |hub: &Value| json!([hub["name"], hub["tests"], hub["test_ms"], hub["changes"], hub["cost_ms"]]);
    assert_eq!(fields(&found["hubs"][0]), json!(["data/rate.txt", 2, 3000, 3, 9000]));
    assert_eq!(fields(&found["hubs"][1]), json!(["data/slow.txt", 1, 5000, 1, 5000]));
    project.ekstazi("analyze smells").exits(1).says("no compiled");
}
