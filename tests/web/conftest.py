import pytest

from tests.web.browsers import DESKTOP, PATIENCE_MS, chromium


@pytest.fixture(scope="module")
def browser():
    """Per module, as Playwright keeps an event loop that other tests' loops would run into."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser profile of its own. A script's error fails the test."""
    contexts, errors = [], []

    def open_page(device=DESKTOP, **options):
        contexts.append(context := browser.new_context(**device, **options))
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: errors.append(error.error))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
