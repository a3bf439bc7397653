"""Adding and removing documents on the page."""

from pathlib import Path

from playwright.sync_api import expect

from support.browser import HOSTILE, ask, check_screen, on_each_screen, press, tab_to, words_of

KEY = "ana-0123456789abcdef"
PARKING = "# Parking\n\nA parking space costs 45 dollars a month."


def pick(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page.locator("#upload"), button)
    chooser.value.set_files(files)


def drop(page, screen, *paths):
    """Drag files from the desktop, as the browser itself reports it."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(Path(path).resolve()) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        where = {"x": screen["viewport"]["width"] // 4, "y": 200}
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data} | where)


def sign_in(page):
    page.locator("#key").fill(KEY)
    page.locator("#key").press("Enter")


@on_each_screen
def test_an_empty_lastro_takes_its_first_files_and_answers_from_them(serve, visit, screen):
    Path("rules/.git").mkdir(parents=True)
    files = {"parking.md": PARKING, "broken.md": "---\nvalid_to: '<img src=/trap>'\n---\n" + HOSTILE}
    for name, text in (files | {".git/a.md": "a", "a.exe": "a", "large.md": "a" * 2000}).items():
        Path("rules", name).write_text(text)
    page, words = visit(serve(max_file_megabytes=0.001), fails=True, **screen), words_of(screen)["upload"]
    expect(page.locator("#welcome h2")).to_have_text(words["invite_headline"])
    check_screen(page)
    press(page.locator("#welcome"), words["title"])
    pick(page, words["pick_folder"], "rules")

    expect(page.locator("#upload [data-state=ready]")).to_contain_text("rules/parking.md")
    expect(page.locator("#upload [data-state=skipped]")).to_have_count(3)
    expect(page.locator("#upload li")).to_have_count(4)
    expect(page.locator("#upload li", has_text="broken.md")).to_contain_text("<img src=/trap>")
    check_screen(page)
    press(page, words["ask"])
    expect(page.locator("#welcome h2")).to_have_text(words_of(screen)["headline"])
    expect(ask(page, "How much does a parking space cost?")).to_contain_text("45 dollars")

    drop(page, screen, "rules")
    expect(page.locator("#upload [data-state=ready]")).to_contain_text(words["replaced"])
    expect(page.locator("#upload li")).to_have_count(4)


@on_each_screen
def test_readers_are_chosen_and_a_file_is_removed_by_keyboard_alone(serve, visit, screen):
    client = serve(api_keys={"ana": {"key": KEY, "groups": ["hr", "staff"], "write": True}})
    client.headers["Authorization"] = f"Bearer {KEY}"
    Path("parking.md").write_text(PARKING)
    page, words = visit(client, fails=True, **screen), words_of(screen)["upload"]

    def hit(selector, key="Enter"):
        expect(page.locator(selector).first).to_be_visible()
        tab_to(page, selector)
        page.keyboard.press(key)

    page.on("filechooser", lambda chooser: chooser.set_files("parking.md"))
    sign_in(page)
    hit("#composer .open-upload")
    expect(page.get_by_role("button", name=words["pick_files"])).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#send-files")).to_be_focused()  # once the file has been picked
    expect(page.locator("#upload input:checked")).to_have_count(2)
    hit("#upload input[value=staff]", "Space")
    hit("#upload input[value=hr]", "Space")  # the last tick stays
    check_screen(page)
    assert client.get("/uploads").json() == []
    page.evaluate("sessionStorage.clear()")  # as if the key had been revoked
    hit("#send-files")
    sign_in(page)
    hit("#ask-uploads")
    assert [each["access"] for each in client.get("/uploads").json()] == [["hr"]]

    hit("#open-library")
    restricted = words_of(screen)["library"]["restricted"].format(groups="hr")
    expect(page.locator("#library li")).to_contain_text(f"parking.md · {restricted}")
    bin_button = "#library li > button"
    hit(bin_button)
    expect(page.get_by_role("button", name=words["keep"])).to_be_focused()
    check_screen(page)
    page.keyboard.press("Enter")
    assert len(client.get("/uploads").json()) == 1
    hit(bin_button)
    hit("#removal .primary")
    expect(page.locator("#library li")).to_have_count(0)
    expect(page.locator("#welcome h2")).to_have_text(words["invite_headline"])
    assert client.get("/uploads").json() == []


def test_a_drop_with_a_sidecar_waits_and_a_lost_connection_can_be_tried_again(serve, visit):
    Path("a.md").write_text(PARKING)
    Path("a.md.meta.yaml").write_text("access: hr")
    page = visit(client := serve(), fails=True)
    expect(page.locator("#composer .open-upload")).to_be_visible()
    drop(page, {"viewport": page.viewport_size}, "a.md", "a.md.meta.yaml")
    expect(page.locator("#upload .caution")).to_be_visible()
    assert client.get("/uploads").json() == []
    press(page, "Do not add a.md.meta.yaml")
    page.route("**/uploads/*", lambda route: route.abort(), times=1)
    press(page, "Add 1 file")
    press(page.locator("#upload [data-state=failed]"), "Try again")
    expect(page.locator("#upload [data-state=ready]")).to_be_visible()


def test_a_key_that_may_not_write_is_offered_no_upload(serve, visit):
    sign_in(page := visit(serve(api_keys={"ana": {"key": KEY}}), fails=True))
    expect(page.locator("#welcome h2")).to_have_text("Nothing to read yet.")
    expect(page.get_by_role("button", name="Add documents")).to_have_count(0)
