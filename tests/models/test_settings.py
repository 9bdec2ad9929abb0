from maywant.models.settings import load_settings


def test_the_address_that_kubernetes_injects_is_no_port(tmp_path, monkeypatch):
    monkeypatch.setenv("MAYWANT_PORT", "tcp://10.0.0.11:80")
    assert load_settings().port == 8000
    (tmp_path / "maywant.toml").write_text("port = 9000")
    assert load_settings(tmp_path / "maywant.toml").port == 9000
