import json

import pytest

from tests.package_copy import package_with

NEW_PACK = """
from streamdeid.downloads.model_files import ModelFile
from streamdeid.replacers.packs.kinds import PackLoader

class Loader(PackLoader):
    downloads = (ModelFile("ink", "--pack cartoon", "MIT", "ink.pt", "the artist"),)

    def files(self):
        return {}

    def check(self):
        print("checked")

    def open(self, device):
        return self.manifest.content["style"] if self.manifest else "plain"

LOADER = Loader
"""
CHOOSE = "import sys; from streamdeid import Settings; from streamdeid.replacers.packs.choose import *\n"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    added = {
        "streamdeid/replacers/packs/kinds/cartoon.py": NEW_PACK,
        "streamdeid/weights/other/model.onnx": "",
        "mine/pack.json": json.dumps({"version": 1, "kind": "cartoon", "style": "bold"}),
    }
    return package_with(tmp_path_factory.mktemp("copy"), added)


def test_a_new_pack_is_opened_by_its_name_or_by_a_folders_kind(python):
    code = "for name in (' Cartoon', 'mine'): check_files(s := Settings(pack=name)); print(open_pack(s, None))"
    assert python("-c", CHOOSE + code).split() == ["checked", "plain", "checked", "bold"]


def test_a_new_pack_is_in_the_help_and_the_list_of_models(python):
    assert "cartoon, compact, paper or a folder" in python("-m", "streamdeid", "run", "--help")
    assert "ink.pt" in python("-m", "streamdeid", "models", "list", "cartoon")


def test_a_sub_folder_of_the_packaged_weights_is_no_part_of_the_pack(python):
    names = python("-c", CHOOSE + "print(*pack_files(Settings()))").split()
    assert "generator.npz" in names
    assert "other/model.onnx" not in names


def test_checking_files_for_a_mask_imports_neither_torch_nor_a_pack(python):
    loaded = python("-c", CHOOSE + "check_files(Settings(mode='blur', pack='paper')); print(*sys.modules)").split()
    assert [name for name in loaded if name == "torch" or name.endswith((".paper", ".compact"))] == []
