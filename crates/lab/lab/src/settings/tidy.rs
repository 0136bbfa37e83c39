//! Undoing what editors, word processors and web pages do to a TOML file. No line moves.

/// Plain TOML, without byte-order marks, odd line ends and spaces, curly quotes or a code fence.
pub fn repair(text: &str) -> String {
    let text = text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n");
    let mut in_long_string = false;
    let line = |line: &str| {
        let marks = line.matches("\"\"\"").count() + line.matches("'''").count();
        let is_verbatim = in_long_string || marks > 0 && !line.trim_start().starts_with('#');
        if is_verbatim {
            in_long_string ^= marks % 2 == 1;
            return line.to_owned();
        }
        if line.trim_start().starts_with("```") {
            return String::new();
        }
        let (code, comment) = repair_line(line);
        with_decimal_comma_quoted(code) + comment
    };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// A line's repaired code, and its comment.
fn repair_line(line: &str) -> (String, &str) {
    let mut code = String::new();
    let mut characters = line.char_indices();
    while let Some((at, c)) = characters.next() {
        let (plain, closers): (char, &[char]) = match c {
            '#' => return (code, &line[at..]),
            '"' => ('"', &['"']),
            '\'' => ('\'', &['\'']),
            '“' | '”' | '„' => ('"', &['“', '”', '"']),
            '‘' | '’' => ('\'', &['‘', '’', '\'']),
            '\u{200b}' | '\u{2060}' => continue,
            _ => {
                code.push(if c.is_whitespace() { ' ' } else { c });
                lower_a_final_flag(&mut code);
                continue;
            }
        };
        code.push(plain);
        while let Some((_, c)) = characters.next() {
            if closers.contains(&c) {
                code.push(plain);
                break;
            }
            code.push(if c == '\u{a0}' { ' ' } else { c });
            if c == '\\' && plain == '"' {
                code.extend(characters.next().map(|(_, escaped)| escaped));
            }
        }
    }
    (code, "")
}

/// TOML knows `true` and `false` in lower case only.
fn lower_a_final_flag(code: &mut str) {
    for flag in ["true", "false"] {
        let start = code.len().saturating_sub(flag.len());
        if let Some(end) = code.get_mut(start..).filter(|end| end.eq_ignore_ascii_case(flag)) {
            end.make_ascii_lowercase();
        }
    }
}

fn with_decimal_comma_quoted(code: String) -> String {
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let parts = code.split_once('=').and_then(|(_, value)| value.trim().split_once(','));
    let is_decimal = parts.is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction));
    quoted(&code).filter(|_| is_decimal).map_or(code, |line| line + " ")
}

/// A line `key = value` with the quotes that its value lacks.
pub(super) fn quoted(line: &str) -> Option<String> {
    let code = repair_line(line).0;
    let (key, value) = code.split_once('=')?;
    let (key, value) = (key.trim(), value.trim());
    if value.is_empty() || key.contains(' ') || value.contains(['"', '\'', '{', '\\']) {
        return None;
    }
    match value.strip_prefix('[') {
        Some(list) => {
            let items = list.strip_suffix(']')?.split(',').map(|it| format!("\"{}\"", it.trim()));
            Some(format!("{key} = [{}]", items.collect::<Vec<_>>().join(", ")))
        }
        None => Some(format!("{key} = \"{value}\"")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_and_comments_keep_their_text() {
        let text = "a = \"TRUE “x” \\\" # 1,5\" # “FALSE”\nb = '''\n```\nTRUE\n'''\nc = [1,2]\n";
        assert_eq!(repair(text), text);
    }

    #[test]
    fn the_fix_for_missing_quotes_is_the_line_itself() {
        assert_eq!(quoted("loss = [0%, 5%] # why").unwrap(), r#"loss = ["0%", "5%"]"#);
        assert_eq!(quoted("interval=30 ms").unwrap(), r#"interval = "30 ms""#);
        assert_eq!(quoted("kem = \"p256"), None);
    }
}
