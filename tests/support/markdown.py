"""What a real Markdown parser makes of a page."""

from xml.etree import ElementTree

from markdown_it import MarkdownIt


def rendered(markdown):
    """The text that a reader sees, and the HTML tags around it."""
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    page = ElementTree.fromstring(f"<page>{html}</page>")
    return "".join(page.itertext()), {element.tag for element in page.iter()} - {"page"}
