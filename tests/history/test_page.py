"""The page, in headless Chromium."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from berth.model.codec import encode
from berth.model.records import Deleted
from tests.history.logs import eventful
from tests.support.objects import ZONE, node, pod, taint

ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=alert(1)>"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

expect.set_options(timeout=60_000)


# Not for the session: while Playwright is open, no other event loop can run in this thread.
@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("CHROMIUM") or "chromium", "chromium-browser", "google-chrome"]
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("This needs Chromium: install it (apt install chromium), or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails the test on a script's error, a breach of the policy, or a request to another host."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
        assert not re.search(r"\[object |undefined|NaN", page.inner_text("body"))
    assert not faults


@pytest.fixture(scope="module")
def outage(serve):
    return serve(ROOT / "examples" / "zone-outage")


def written(folder, *objects):
    path = folder / "cluster.json"
    path.write_text("\n".join(map(json.dumps, objects)))
    return path


def total(page, title):
    return page.locator("#totals div", has_text=title).locator("dd")


def test_the_slider_takes_the_map_back_to_before_the_outage(page, outage):
    page.goto(outage)
    expect(page.locator(".zone h3 .name")).to_have_text(["east-a", "east-b", "east-c"])
    expect(page.locator(".node.down b")).to_have_text(["a1", "a2"])
    expect(page.locator("#legends .evicted")).to_contain_text("4 in all")
    assert page.locator("#charts .evicted path").bounding_box()["height"] > 10

    plot = page.locator("#plot").bounding_box()
    page.mouse.move(plot["x"] + plot["width"] - 2, plot["y"] + 30)
    page.mouse.down()
    page.mouse.move(plot["x"] + plot["width"] * 0.12, plot["y"] + 30, steps=8)
    page.mouse.up()
    expect(total(page, "Nodes")).to_have_text("6")
    expect(page.locator("#clock")).to_contain_text(re.compile("09:00:[45]"))

    page.reload()
    expect(total(page, "Pods placed")).to_have_text("10")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#clock")).to_contain_text("09:01:30")
    expect(total(page, "Nodes")).to_have_text("6 2 not ready")
    page.get_by_role("button", name="End").click()
    expect(total(page, "Pods placed")).to_have_text("8 4 terminating")
    page.go_back()
    expect(total(page, "Pods placed")).to_have_text("10")


def test_a_pod_is_a_click_from_its_node_and_has_a_url_to_share(page, outage):
    page.goto(outage)
    page.locator(".node", has_text="a2").click()
    expect(page.locator("#detail")).to_contain_text("node.kubernetes.io/unreachable:NoExecute")
    page.locator("#detail").get_by_role("link", name="shop/report").click()
    expect(page.locator("#detail .lead")).to_contain_text("is terminating on a2")
    expect(page.locator("#detail")).to_contain_text("Scores when it was bound")
    expect(page.locator(".node.chosen b")).to_have_text("a2")

    page.locator("#detail .Bound .when").click()
    expect(page.locator("#detail .lead")).to_contain_text("is bound to a2")
    assert re.search(r"\?pod=shop/report&seq=\d+$", page.url)
    page.goto(page.url)
    expect(page.locator("#detail .lead")).to_contain_text("is bound to a2")
    expect(page.locator("#detail .later.Evicted")).to_contain_text("simulated")
    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def test_search_works_from_the_keyboard(page, outage):
    page.goto(outage)
    expect(total(page, "Nodes")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("DB-2")
    page.keyboard.press("Enter")
    expect(page.locator("#detail h2")).to_have_text("shop/db-2")

    page.fill("#search", f"{ZONE}=east-c")
    expect(page.locator("#matches .name")).to_have_text(["c1", "c2"])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail h2")).to_have_text("c2")


def test_a_stale_link_says_so_and_shows_what_it_can(page, outage):
    page.goto(f"{outage}?seq=99999&pod=shop/nobody&by=nothing")
    expect(page.get_by_role("alert")).to_contain_text("not among those that are kept")
    expect(page.locator("#detail")).to_contain_text("no pod shop/nobody")
    expect(page.locator(".node")).to_have_count(6)


def test_a_pending_pod_leads_from_its_blocker_to_a_checked_fix(page, serve):
    page.goto(serve(ROOT / "tests" / "data" / "samples" / "kubectl-get-all.yaml"))
    page.locator("#pending details", has_text="anti-affinity").get_by_role("link", name="shop/db-3").click()

    expect(page.locator("#detail .lead")).to_contain_text("anti-affinity")
    expect(page.locator("#detail .fixes")).to_contain_text("new zone")
    expect(page.locator("#detail .agrees")).to_be_visible()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_names_and_labels_stay_text(page, serve, tmp_path):
    odd_node, odd_pod = "<i>&amp;#?", "<b>%2F+&seq=1"
    labels = {MARKUP: MARKUP}
    path = written(
        tmp_path,
        node(odd_node, zone=MARKUP, labels=labels, taints=[taint(MARKUP, value=MARKUP)]),
        pod(odd_pod, labels=labels, schedulerName=MARKUP),
    )
    page.goto(serve(path))
    expect(page.locator(".zone h3 .name")).to_have_text(MARKUP)
    page.locator(".node").click()
    expect(page.locator("#detail h2")).to_have_text(odd_node)
    expect(page.locator("#detail")).to_contain_text(f"{MARKUP}={MARKUP}:NoSchedule")

    page.locator("#pending details", has_text=MARKUP).get_by_role("link").click()
    page.reload()
    expect(page.locator("#detail h2")).to_have_text(f"default/{odd_pod}")
    expect(page.locator("#detail .lead")).to_contain_text(MARKUP)
    page.fill("#search", "<")
    expect(page.locator("#matches .name")).to_have_text([odd_node, f"default/{odd_pod}"])
    expect(page.locator("img")).to_have_count(1)


def test_a_large_cluster_is_a_cell_for_each_node(page, serve, tmp_path):
    gpu = {"example.com/gpu": "1"}
    path = written(
        tmp_path,
        *(node(f"n{number}", zone="abc"[number % 3]) for number in range(4996)),
        node("full", room=gpu),
        node("tainted", taints=[taint("pool")]),
        node("cordoned", unschedulable=True),
        node("down", conditions={"Ready": "False"}),
        pod("hog", cpu="4", on="full"),
    )
    page.goto(serve(path))
    expect(page.locator("#zones .cell")).to_have_count(5000)
    for mark in ("tainted", "cordoned", "down"):
        expect(page.locator(f"#zones .{mark}")).to_have_attribute("aria-label", mark)
    page.locator("#zones .heat-5").click()
    expect(page.locator("#detail")).to_contain_text("default/hog")

    page.locator("#resources a", has_text="GPU").click()
    expect(page.locator("#zones .without")).to_have_count(4999)


def test_it_follows_a_live_cluster_until_it_is_taken_back(page, live):
    records = eventful().journal
    cut = next(each.seq for each in records if isinstance(each, Deleted)) - 1
    history = live.run("history", http=True)
    history.wait_to_log("following")
    page.goto(f"http://127.0.0.1:{history.port}/")
    expect(page.get_by_role("alert")).to_contain_text("no records yet")

    live.send(*map(encode, records[:cut]), to="journal")
    expect(total(page, "Pending")).to_have_text("2")
    expect(page.locator("#mode")).to_have_text("Live")
    page.get_by_role("button", name="Previous").click()
    expect(total(page, "Pending")).to_have_text("0")

    live.send(*map(encode, records[cut:]), to="journal")
    expect(page.locator("#record")).to_contain_text(f"of {len(records)}")
    expect(total(page, "Pending")).to_have_text("0")
    page.get_by_role("button", name="Follow").click()
    expect(total(page, "Pending")).to_have_text("1")

    history.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
