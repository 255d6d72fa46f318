//! Tells what a user asks for from nods and from what their client adds.

/// Elements in which agent clients put their own notes into the user's turn.
const CLIENT_TAGS: [&str; 14] = [
    "system-reminder",
    "environment_context",
    "environment_details",
    "user_instructions",
    "INSTRUCTIONS",
    "ide_opened_file",
    "ide_selection",
    "command-name",
    "command-message",
    "local-command-stdout",
    "local-command-caveat",
    "turn_aborted",
    "user_info",
    "task-notification",
];
const CLIENT_LINES: [&str; 3] = [
    "# AGENTS.md instructions",
    "[Request interrupted by user",
    "Continue from where you left off",
];

/// A message made only of these words tells the model to carry on with what it was doing.
const NODS: &str = "a again agreed ahead all alright and approved carry confirm confirmed \
    continue cool correct do done exactly fine finish for from go going good got great hmm is it \
    just k keep left let lgtm looks makes me more much next nice no nope now off ok okay on one \
    perfect please pls proceed resume retry right s sense so sounds step sure thank thanks that the \
    then this thx to try us very well where with work working works y yea yeah yep yes you yup \
    ja weiter bitte danke mach gut oui merci continuez vas d accord sí si sigue continúa continua \
    gracias vale adelante por favor sim obrigado да дальше продолжай продолжить спасибо хорошо давай \
    네 예 응 좋아 좋아요 계속 계속해 계속해줘 계속하세요 진행 진행해 진행해줘 해줘 주세요 감사합니다 고마워 \
    はい 続けて 続けてください 続き お願いします ありがとう 继续 繼續 请继续 继续吧 好 好的 是 是的 可以 谢谢 \
    نعم تابع हाँ जारी रखें";
const LONGEST_NOD: usize = 80;

/// A user's message without their client's notes, or `None` if the rest is no more than "go on".
pub fn substance(message: &str) -> Option<String> {
    let text = without_client_tags(message);
    let own = |line: &&str| !CLIENT_LINES.iter().any(|start| line.starts_with(start));
    let text: String = text.split_inclusive('\n').filter(own).collect();
    let text = text.trim();
    let is_nod = text.len() <= LONGEST_NOD
        && text
            .to_lowercase()
            .split(|c: char| {
                c.is_whitespace() || c.is_ascii_punctuation() || "’。，、！？…👍".contains(c)
            })
            .all(|word| word.is_empty() || NODS.split(' ').any(|nod| nod == word));
    (!is_nod).then(|| text.to_owned())
}

fn without_client_tags(message: &str) -> String {
    let (mut text, mut rest) = (String::new(), message);
    while let Some((before, after)) = rest.split_once('<') {
        text.push_str(before);
        let opens = |tag: &&&str| after.strip_prefix(**tag).is_some_and(|r| r.starts_with('>'));
        let Some(tag) = CLIENT_TAGS.iter().find(opens) else {
            text.push('<');
            rest = after;
            continue;
        };
        // A tag that never closes is something that the user is talking about.
        let Some((_, beyond)) = after.split_once(&format!("</{tag}>")) else {
            return [&text, "<", after].concat();
        };
        rest = beyond;
    }
    text + rest
}
