"""The admin pages, in headless Chromium."""

import re
import shutil

import pytest
from admin import applied, info, logged, new_guardrail, new_key, ok, say, send
from clients import DOCUMENT, FACT, QUESTION, Chat, retrieve
from playwright.sync_api import expect, sync_playwright
from served import MASTER_KEY, PATIENCE_SECONDS, clean_environment

PAGES = ["Overview", "Logs", "Guardrails", "Keys", "Playground"]
MARKUP = "<img src=x onerror=alert(1)><b id=injected>"

expect.set_options(timeout=PATIENCE_SECONDS * 250)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium")
    assert program, "the tests need Chromium, which scripts/test installs"
    env = clean_environment(tmp_path_factory.mktemp("browser"))
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, env=env, args=offline)


@pytest.fixture
def server(start_team):
    return start_team(general_settings={"store_prompts_in_spend_logs": True})


@pytest.fixture
def blank(browser):
    """A page that must have no script error, broken policy or outside request."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda it: "//127.0.0.1:" in it.url or faults.append(it.url))
        yield page
    assert faults == []


@pytest.fixture
def page(blank, server):
    blank.goto(f"{server.url}/ui")
    sign_in(blank, MASTER_KEY)
    expect(blank.get_by_role("heading", name="Overview")).to_be_visible()
    return blank


def sign_in(page, key):
    page.get_by_label("Master key").fill(key)
    page.keyboard.press("Enter")


def visit(page, name):
    page.get_by_role("navigation", name="Pages").get_by_text(name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    return page.get_by_role("main")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_only_the_master_key_signs_in_and_the_browser_never_keeps_it(blank, server):
    blank.goto(f"{server.url}/ui#/keys")
    sign_in(blank, new_key(server))
    expect(blank.get_by_role("alert")).to_contain_text("only the master key")
    sign_in(blank, MASTER_KEY)
    expect(blank.get_by_role("heading", level=1)).to_have_text("Keys")
    blank.reload()
    expect(blank.get_by_role("heading", level=1)).to_have_text("Keys")
    [cookie] = blank.context.cookies()
    assert cookie["httpOnly"] and cookie["sameSite"] == "Strict"
    assert MASTER_KEY not in str(blank.context.storage_state())
    press(blank, "Sign out")
    expect(blank.get_by_label("Master key")).to_be_focused()


def test_a_session_needs_its_csrf_token_and_ends_on_every_server(start_team, database):
    one, other = start_team(database), start_team(database)
    answer = one.post("/ui/session", {})
    cookie = {"Cookie": answer.headers["Set-Cookie"].split(";")[0]}
    both = cookie | {"X-CSRF-Token": answer.body["csrf_token"]}

    def status(headers, path="/key/generate"):
        return other.post(path, {}, key=None, headers=headers).status

    assert [status(it) for it in (cookie, cookie | {"X-CSRF-Token": "a"}, both)] == [403, 403, 200]
    assert status(both, Chat.path) == 401
    ok(send(one, "DELETE", "/ui/session", key=None, headers=both))
    assert status(both) == 401


def test_the_policy_allows_nothing_inline_or_foreign(server):
    policy = server.get("/ui", key=None).headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"unsafe|\*|http|data:", policy)


def test_empty_pages_say_what_to_do(blank, start_team):
    blank.goto(f"{start_team(guardrails=[]).url}/ui")
    sign_in(blank, MASTER_KEY)
    advice = ["Issue a key", "No requests yet", "No guardrails yet", "No keys yet", "tokens"]
    for name, text in zip(PAGES, advice, strict=True):
        expect(visit(blank, name)).to_contain_text(text)


def test_without_a_master_key_only_the_playground_works(blank, start):
    blank.goto(f"{start().url}/ui")
    expect(blank.locator("mark").first).to_be_visible()
    expect(visit(blank, "Keys")).to_contain_text("GERMANE_MASTER_KEY")


def test_a_roll_out_by_the_pages_alone(page, server):
    form = page.get_by_role("dialog")
    press(visit(page, "Guardrails"), "New guardrail")
    form.get_by_label("Name", exact=True).fill("tight")
    form.get_by_label("dynamic_max_ratio").fill("0")
    press(form, "Create")
    expect(form.get_by_role("alert")).to_contain_text("dynamic_max_ratio")
    form.get_by_label("dynamic_max_ratio").fill("20")
    press(form, "Create")
    row = page.get_by_role("row").filter(has_text="tight")
    expect(row).to_contain_text("up to 20×")
    press(row, "Edit")
    form.get_by_label("dynamic", exact=True).uncheck()
    form.get_by_label("target_compression_ratio").fill("4")
    press(form, "Save")
    expect(row).to_contain_text("4×")

    press(visit(page, "Keys"), "New team")
    form.get_by_label("Alias").fill("search")
    form.get_by_label("tight").check()
    press(form, "Create")
    expect(page.get_by_role("table", name="Teams")).to_contain_text("search")
    press(page, "New key")
    form.get_by_label("Alias").fill("dev-1")
    form.get_by_label("Team", exact=True).select_option(label="search")
    form.get_by_label("Expires in").fill("30d")
    press(form, "Create")
    key = page.get_by_label("The new key").input_value()
    page.keyboard.press("Escape")
    assert applied(server, key) == "tight"

    before, row = info(server, key), page.get_by_role("row").filter(has_text="dev-1")
    press(row, "Edit")
    form.get_by_label("Blocked").check()
    press(form, "Save")
    expect(row).to_contain_text("blocked")
    assert say(server, key).status == 401 and info(server, key)["expires"] == before["expires"]
    press(row, "Delete")
    press(form, "Delete")
    expect(page.get_by_role("main")).to_contain_text("No keys yet")


def test_a_request_opens_to_its_lifecycle_by_keyboard(page, server, provider):
    client = Chat(server.url, key=new_key(server, key_alias="dev-1", guardrails=["compression"]))
    provider.script(retrieve(), "Eleven days.")
    client.ask(client.search())
    for _ in range(51):
        ok(say(server, MASTER_KEY, "local"))
    logged(server, 52)

    rows = visit(page, "Logs").locator("tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text("unknown")
    press(page, "Load older")
    expect(rows).to_have_count(52)
    page.get_by_label("Outcome").select_option("retrieved")
    expect(rows).to_have_count(1)
    opener = rows.get_by_role("button")
    opener.press("Enter")
    request = page.get_by_role("dialog")
    steps = ["received", r"Pre-call guardrail: compression.*\d m?s", "Model", "Retrieval", "Resp"]
    expect(request.get_by_role("listitem")).to_contain_text([re.compile(it) for it in steps])
    expect(request.get_by_role("table")).to_contain_text("searchcompressed")
    expect(request.locator(".pair pre")).to_contain_text([DOCUMENT, FACT])
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()


def test_the_logs_name_a_key_without_an_alias_as_the_other_pages_do(page, server):
    key = new_key(server)
    ok(say(server, key))
    ok(say(server, MASTER_KEY))
    logged(server, 2)
    rows = visit(page, "Logs").get_by_role("row")
    for name in f"sk-...{key[-4:]}", "master key":
        expect(rows.filter(has_text=name)).to_have_count(1)


def test_the_overview_agrees_with_the_logs(page, server):
    applied(server, new_key(server, key_alias="dev-1", guardrails=["compression"]))
    savings = logged(server, 1)[0]["metadata"]["compression_savings"]
    share = f"{100 * savings['net_saved_tokens'] / savings['client_tokens']:.1f}".removesuffix(".0")
    page.reload()
    card = page.get_by_role("region", name="Net tokens saved")
    expect(card).to_contain_text(f"{share}% of")
    expect(page.locator(".chart")).to_have_count(5)
    card.locator(".plot").press("ArrowLeft")
    expect(card.get_by_role("status")).to_contain_text(": ")
    for tab, name in [("Tool", "search"), ("Model", "gpt"), ("Key", "dev-1")]:
        page.get_by_role("navigation", name="Breakdown").get_by_text(tab).click()
        expect(page.get_by_role("row").filter(has_text=name)).to_contain_text(f"{share}%")
    page.get_by_role("link", name="dev-1").click()
    expect(page.get_by_role("main")).to_contain_text("Only the key dev-1")


def test_the_playground_follows_the_text_the_question_and_the_ratio(page):
    visit(page, "Playground")
    text, result = f"깨지기 쉬움 📦. {DOCUMENT}", page.get_by_role("region", name="Result")
    dropped = page.evaluate_handle(
        "text => { const it = new DataTransfer(); it.items.add(new File([text], 'a')); return it }",
        text,
    )
    page.get_by_label("Text", exact=True).dispatch_event("drop", {"dataTransfer": dropped})
    page.get_by_label("Question").fill(QUESTION)
    page.get_by_label("Ratio").press("End")
    expect(page.locator(".figures")).to_contain_text(re.compile(r"· [5-9]\d\.\d×"))
    expect(result.locator("mark").filter(has_text=FACT)).to_be_visible()
    assert result.text_content() == text
    page.get_by_label("Ratio").press("Home")
    expect(result.locator("del")).to_have_count(0)


def test_markup_is_shown_as_text_on_every_page(page, server):
    new_guardrail(server, MARKUP)
    ok(server.post("/team/new", {"team_id": MARKUP, "team_alias": MARKUP}))
    key = new_key(server, key_alias=MARKUP, user_id=MARKUP, team_id=MARKUP, guardrails=[MARKUP])
    assert say(server, key, MARKUP).status == 400
    client = Chat(server.url, key=key)
    client.ask(client.search(MARKUP + DOCUMENT))
    logged(server, 2)

    def check(scope):
        expect(scope).to_contain_text(MARKUP)
        expect(page.locator("#injected, img[src=x]")).to_have_count(0)

    for name in ["Guardrails", "Keys", "Overview", "Logs"]:
        check(visit(page, name))
    page.locator("tbody tr").first.click()
    check(page.locator(".pair"))
    page.keyboard.press("Escape")
    visit(page, "Playground").get_by_label("Text", exact=True).fill(MARKUP)
    check(page.get_by_role("region", name="Result"))


def test_the_theme_follows_the_system_until_one_is_chosen(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 64

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    press(page, "Theme: system")
    page.reload()
    assert not is_dark()
