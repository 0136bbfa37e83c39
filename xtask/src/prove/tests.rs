use super::*;
use crate::write;

const MODEL: &str = "attacker[active]
principal A[
	knows private key
	generates text
	sealed = AEAD_ENC(key, nil, text, nil)
]
A -> B: sealed
principal B[
	knows private key
	_ = AEAD_DEC(key, nil, sealed, nil)?
]
confidentiality? text  // query: secrecy
// twin: the key is public
// - private
// + public
// breaks: secrecy
";

const COUNTER: &str = "byte count
active proctype Counter() {
	do
	:: count < 3 -> count++
		assert(count < 4)  // query: the bound
	od
}
// twin: it counts on
// - count < 3
// + count < 9
// breaks: the bound
";

fn model(name: &str, text: &str) -> Result<Model, String> {
    let folder = tempfile::tempdir().unwrap();
    write(&folder.path().join(name), text)?;
    Model::read(&folder.path().join(name))
}

/// The result of the model, and that of its twin.
fn results(checkers: &Checkers, name: &str, text: &str) -> [Result<String, String>; 2] {
    let model = model(name, text).unwrap();
    [0, 1].map(|index| checkers.check(&model, &model.cases[index]))
}

#[track_caller]
fn assert_fails<T>(result: &Result<T, String>, words: &str) {
    let why = result.as_ref().err().expect("it has passed");
    assert!(why.contains(words), "{why}");
}

#[test]
fn a_missing_tool_fails_the_model_and_its_twin() {
    let missing = || Tool::new("pqair-has-no-such-tool", CASE_LIMIT);
    let checkers = Checkers { verifpal: missing(), spin: missing() };
    for (name, text) in [("a.vp", MODEL), ("a.pml", COUNTER)] {
        results(&checkers, name, text).iter().for_each(|it| assert_fails(it, "is missing"));
    }
}

#[cfg(unix)]
#[test]
fn a_tool_that_times_out_fails_or_says_nothing_fails_the_run() {
    let sleep = Tool::new("sleep", Duration::from_millis(20));
    assert_fails(&sleep.run(sleep.command().arg("600")), "timed out");
    for (program, words) in [("false", "ended with"), ("true", "unknown")] {
        let tool = || Tool::new(program, CASE_LIMIT);
        let checkers = Checkers { verifpal: tool(), spin: tool() };
        results(&checkers, "a.vp", MODEL).iter().for_each(|it| assert_fails(it, words));
    }
}

#[test]
fn a_search_that_was_cut_short_is_unknown() {
    let answer = |exhausted: bool| {
        let query = serde_json::json!({"resolved": false, "envelope": {"exhausted": exhausted}});
        let report = serde_json::json!({"models": [{"analysis": {"queries": [query]}}]});
        verifpal::read(&report.to_string(), &model("a.vp", MODEL).unwrap().cases[0])
    };
    assert_eq!(answer(true).unwrap().attacks, [None]);
    assert_fails(&answer(false), "unknown");

    let case = &model("a.pml", COUNTER).unwrap().cases[0];
    let whole = "State-vector 20 byte, depth reached 9, errors: 0\n 10 states, stored\n";
    assert_eq!(spin::read(whole, case).unwrap().attacks, [None]);
    assert_fails(&spin::read("", case), "unknown");
    for warning in ["error: max search depth too small", "Warning: Search not completed"] {
        assert_fails(&spin::read(&format!("{warning}\n{whole}"), case), "unknown");
    }
}

#[test]
fn a_model_whose_twins_show_nothing_is_refused() {
    for (old, new, words) in [
        ("// - private", "// - secret", "finds no \"secret\""),
        ("// + public\n", "", "one with +"),
        ("breaks: secrecy", "breaks: privacy", "no query \"privacy\""),
        ("// breaks: secrecy\n", "", "names no query"),
        ("breaks:", "holds:", "misplaced"),
        ("// twin", "freshness? text  // query: freshness\n// twin", "no twin breaks freshness"),
    ] {
        assert_fails(&model("a.vp", &MODEL.replace(old, new)), words);
    }
}

#[test]
fn every_model_can_be_read_and_the_reference_lists_it() {
    let page = fs::read_to_string(root().join("docs/reference/proofs.md")).unwrap();
    for path in select(&root().join(MODELS), &[]).unwrap() {
        let name = Model::read(&path).unwrap().name;
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
    assert_fails(&select(&root().join(MODELS), &["tls".into()]), "no model tls");
}

#[test]
#[ignore = "needs what cargo xtask tools installs"]
fn the_tools_fail_a_flawed_model_a_sound_twin_and_a_run_that_cannot_happen() {
    let checkers = Checkers::installed();
    for (name, text, flaw, harmless, (reached, unreached, words)) in [
        (
            "a.vp",
            MODEL,
            ("generates text", "generates text leaks key"),
            ("+ public", "+ private"),
            ("DEC(key", "DEC(nil", "ended with"),
        ),
        (
            "a.pml",
            COUNTER,
            ("count < 4", "count < 2"),
            ("+ count < 9", "+ count < 2"),
            ("byte count", "byte count = 3", "never reaches"),
        ),
    ] {
        let with = |(old, new): (&str, &str)| results(&checkers, name, &text.replace(old, new));
        assert_eq!(results(&checkers, name, text).map(|it| it.err()), [None, None]);
        assert_fails(&with(flaw)[0], "breaks");
        assert_fails(&with(harmless)[1], "does not break");
        assert_fails(&with((reached, unreached))[0], words);
    }
}
