import pytest

from maywant.models.core.errors import SettingsError
from maywant.models.storage.home import Home


def test_a_given_secret_holds_without_the_setting_and_cannot_be_changed(tmp_path):
    assert Home(tmp_path, given_secret="a" * 32).secret == Home(tmp_path).secret == b"a" * 32
    with pytest.raises(SettingsError, match="differs"):
        _ = Home(tmp_path, given_secret="b" * 32).secret
