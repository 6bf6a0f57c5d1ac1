"""Offers a test's own plugins as an installed package would."""

import sys
import types

import pytest


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """`offer(*classes, **points)` gives the `scheduler` config that enables them."""

    def install(*classes, **points):
        module = types.ModuleType("offered_plugins")
        vars(module).update({each.name: each for each in classes})
        monkeypatch.setitem(sys.modules, module.__name__, module)
        folder = tmp_path / "offered_plugins-1.0.dist-info"
        folder.mkdir(exist_ok=True)
        (folder / "METADATA").write_text("Name: offered-plugins\nVersion: 1.0\n")
        lines = [f"{each.name} = {module.__name__}:{each.name}" for each in classes]
        (folder / "entry_points.txt").write_text("\n".join(["[berth.plugins]", *lines]))
        monkeypatch.syspath_prepend(tmp_path)
        plugins = points or {"multiPoint": {"enabled": [{"name": each.name} for each in classes]}}
        return {"profiles": [{"plugins": plugins}]}

    return install
