"""Entry points here are real: each is a module and a dist-info folder on `sys.path`."""

import sys
from textwrap import dedent

import pytest
from click.testing import CliRunner

import tnframe
from tnframe import PluginError, PluginWarning, TensorRegressor, available, hookimpl, registry
from tnframe.cli.plugins import plugins
from tnframe.decompositions import CP
from tnframe.solvers import ALS
from tnframe.testing.problems import random_rows

GOOD = '''
from tnframe import hookimpl
from tnframe.features import Power

class Mine(Power):
    """Powers under another name.

    More text."""

@hookimpl
def tnframe_features():
    return {"mine": Mine}
'''
BROKEN = {
    "ModuleNotFoundError: No module named 'nowhere'": "import nowhere",
    "SyntaxError": "def (:",
    "SystemExit: 3": "raise SystemExit(3)",
    "ZeroDivisionError": GOOD.replace('{"mine": Mine}', "1 / 0"),
    "unknown hook 'tnframe_feature'.* The hooks are .*tnframe_features": GOOD.replace(
        "def tnframe_features", "def tnframe_feature"
    ),
    "take no arguments": GOOD.replace("features():", "features(config):"),
    "tnframe_solvers is not marked with @tnframe.hookimpl": GOOD + "def tnframe_solvers(): ...",
    "must return a dict": GOOD.replace("return ", ""),
    "offers no part": "",
    "not a subclass": GOOD.replace("def tnframe_features", "def tnframe_solvers"),
    r"offers Mine\(\) as": GOOD.replace(": Mine}", ": Mine()}"),
    "lacks modes": GOOD.replace("Power", "NumericMap"),
    "not 'auto'": GOOD.replace('"mine"', '"auto"'),
}


@pytest.fixture(autouse=True)
def fresh_registry(monkeypatch):
    monkeypatch.setattr(registry, "_installed", [])


@pytest.fixture
def install(tmp_path, monkeypatch):
    modules = []

    def install(name, source):
        module = name.replace("-", "_")
        (tmp_path / f"{module}.py").write_text(dedent(source))
        info = tmp_path / f"{module}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[tnframe]\nplugin = {module}\n")
        modules.append(module)
        monkeypatch.syspath_prepend(tmp_path)

    yield install
    for module in modules:
        sys.modules.pop(module, None)


def score(**parts):
    rows = random_rows()
    return TensorRegressor(solver=ALS(), **parts).fit(rows.X, rows.y).score(rows.X, rows.y)


def listing():
    result = CliRunner().invoke(plugins)
    assert result.exit_code == 0
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_an_installed_part_is_used_by_name_and_listed(install):
    install("acme-good", GOOD)
    assert score(features="mine") > 0.9
    assert "features mine acme-good Powers under another name." in listing()
    assert any(line.startswith("decomposition cp tnframe A sum of products") for line in listing())


@pytest.mark.parametrize("reason", BROKEN)
def test_a_broken_plugin_warns_and_the_others_work(install, reason):
    install("acme-broken", BROKEN[reason])
    install("acme-good", GOOD.replace('"mine"', '"other"'))
    with pytest.warns(PluginWarning, match=f"acme-broken failed to load.*{reason}"):
        assert "mine" not in available("features")
    assert score(features="other") > 0.9
    with pytest.raises(ValueError, match=f"Unknown features 'mine'.*acme-broken failed.*{reason}"):
        score(features="mine")


def test_the_listing_gives_a_failure_once_with_its_reason(install, recwarn):
    install("acme-broken", "import nowhere")
    assert listing()[-1] == (
        "Failed to load acme-broken: ModuleNotFoundError: No module named 'nowhere'"
    )
    assert not recwarn


def test_a_name_claimed_twice_names_both_and_spares_the_rest(install):
    install("acme-one", GOOD)
    install("acme-two", GOOD.replace('{"mine": Mine}', '{"mine": Mine, "other": Mine}'))
    both = "(?=.*acme-one)(?=.*acme-two)The features name 'mine' is claimed by"
    with pytest.raises(PluginError, match=both):
        score(features="mine")
    with pytest.warns(PluginWarning, match=both):
        assert "mine" not in available("features")
    assert score(features="other") > 0.9
    assert score(features=sys.modules["acme_one"].Mine()) > 0.9
    assert listing()[-1].startswith("Conflict: The features name 'mine' is claimed by acme-")


def test_a_plugin_may_look_up_parts_while_it_loads(install):
    install("acme-curious", "import tnframe\ntnframe.available('solver')['als']\n" + GOOD)
    assert "mine" in available("features")


def notebook_cell(*names):
    class Mine(CP):
        pass

    class Plugin:
        @hookimpl
        def tnframe_decompositions(self):
            return dict.fromkeys(names, Mine)

    tnframe.register(Plugin)
    return Mine


def test_running_a_cell_again_replaces_its_part():
    first, second = notebook_cell("mine"), notebook_cell("mine")
    assert available("decomposition")["mine"] is second is not first
    assert score(decomposition="mine") > 0.9


def test_registering_a_taken_name_adds_nothing():
    before = available("decomposition")
    with pytest.raises(PluginError, match=r"'cp' is claimed by tnframe .* and Plugin"):
        notebook_cell("mine", "cp")
    assert available("decomposition") == before


def test_a_lent_class_is_forgotten():
    class Mine(CP):
        pass

    with registry.installed().lending(Mine):
        assert Mine in available("decomposition").values()
    assert Mine not in available("decomposition").values()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: available("solvers"), "The kinds are: decomposition, features"),
        (lambda: registry.resolve("solver", "ALS"), "The known names are: adam, als"),
        (lambda: registry.resolve("solver", CP()), "solver must be one of adam"),
        (lambda: registry.resolve("solver", ALS), "or an instance of one"),
        (lambda: tnframe.register(CP), "CP offers no part"),
    ],
)
def test_a_mistake_gets_advice(call, message):
    with pytest.raises(ValueError, match=message):
        call()
