import socket

import pytest

from maywant.models.storage.home import Home
from tests import parts
from tests.deployment import printed
from tests.deployment.demo import Demo, two_free_ports


@pytest.mark.parametrize("offset", [0, 1])
def test_a_busy_port_is_an_error_before_any_work(tmp_path, offset):
    port, home = two_free_ports(), tmp_path / "home"
    with socket.create_server(("127.0.0.1", port + offset)):
        done = parts.maywant("demo", "--port", port, "--home", home, succeeds=False)
    assert f"Port {port + offset} cannot be used" in done.stderr
    assert not home.exists()


def test_a_real_home_is_refused(home):
    before = sorted(home.rglob("*"))
    done = parts.maywant("demo", "--port", two_free_ports(), "--home", home, succeeds=False)
    assert "holds other files" in done.stderr
    assert sorted(home.rglob("*")) == before


@pytest.mark.slow
def test_all_that_it_prints_works_and_a_real_shops_redis_is_left_alone(tmp_path, redis):
    (tmp_path / "maywant.toml").write_text(f'redis_url = "{redis.url}"')
    home, environment = Home(tmp_path / "home"), parts.environment({"redis_url": redis.url})
    with Demo(tmp_path, "--home", "home", environment=environment) as demo:
        printed.check_all_works(demo.output)
        demo.press_ctrl_c()
        demo.check_has_ended()
    assert redis.client.dbsize() == 0

    trained = home.registry()
    with Demo(tmp_path, "--home", "home") as again:
        printed.check_all_works(again.output)
        again.process.terminate()
        again.check_has_ended()
    assert home.registry() == trained
