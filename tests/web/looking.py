"""What the browser tests do and check on any screen."""

import zipfile

_LOW_CONTRAST = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => {
    const [r, g, b] = parts(colour).map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return parts(colour)[3] === 0 ? behind(element.parentElement) : colour;
  };
  const written = (element) => element.matches("select, textarea, [type=text], [type=number]") ||
    [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  const texts = [...document.body.querySelectorAll("*")].filter(
    (element) => element.checkVisibility() && written(element) && !element.matches(":disabled, title"));
  const low = texts.filter((element) => {
    const style = getComputedStyle(element);
    const [ink, paper] = [element.matches("text") ? style.fill : style.color, behind(element)].map(light);
    return Math.max(ink, paper) / Math.min(ink, paper) < 4.5;
  });
  return [texts.length, low.map((element) => element.outerHTML.slice(0, 120))];
}"""  # noqa: E501
_CONTROLS = {
    "button",
    "checkbox",
    "combobox",
    "link",
    "searchbox",
    "slider",
    "spinbutton",
    "textbox",
}


def check_access(page):
    """WCAG's 4.5 to 1 in both themes, a name for each control, and no scrolling sideways."""
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        texts, low = page.evaluate(_LOW_CONTRAST)
        assert texts > 5
        assert not low, scheme
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    controls = [node for node in nodes if node.get("role", {}).get("value") in _CONTROLS]
    assert controls
    assert not [node["role"] for node in controls if not node["name"]["value"].strip()]
    wide = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size(wide)


def tab_to(page, locator):
    for _ in range(150):
        page.keyboard.press("Tab")
        if locator.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError("The keyboard never reaches it.")


def saved(page, act, into):
    """The folder that holds what ``act`` downloads, unpacked."""
    with page.expect_download() as started:
        act()
    name = started.value.suggested_filename
    into.mkdir(exist_ok=True)
    if name.endswith(".zip"):
        zipfile.ZipFile(started.value.path()).extractall(into)
    else:
        started.value.save_as(into / name)
    return into
