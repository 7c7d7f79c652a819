import re
from pathlib import Path

import pytest
from jinja2 import nodes

import config.web
import microsite

TEMPLATES = [path for package in (microsite, config.web) for path in Path(package.__file__).parent.rglob("*.html")]


def untranslated(environment, source):
    literal = "\0".join(node.data for node in environment.parse(source).find_all(nodes.TemplateData))
    return re.findall(r"[A-Za-z]{2,}", re.sub(r"<style.*?</style>|<[^>]*>", "", literal, flags=re.DOTALL))


@pytest.fixture
def environment(shared_apps):
    installation, apps = shared_apps
    return apps[installation.foyer.site_url].jinja_env


def test_every_word_in_the_microsites_templates_goes_through_gettext(environment):
    assert len(TEMPLATES) > 15
    assert {path.name: words for path in TEMPLATES if (words := untranslated(environment, path.read_text()))} == {}


def test_the_search_finds_a_bare_word(environment):
    assert untranslated(environment, '<p class="{{ x }}">{{ _("Fine") }} Bare</p>') == ["Bare"]
