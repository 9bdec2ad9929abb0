from maywant.models.storage import schema
from maywant.models.storage.home import Home
from tests import parts


def test_a_second_home_is_refused_the_first_ones_redis_keys(home, redis):
    with parts.Service(home, "--redis-url", redis.url):
        pass
    with Home(home).database.writing() as connection:
        connection.execute(schema.state.update().values(home_id="another"))
    refused = parts.maywant("serve", "--home", home, "--redis-url", redis.url, succeeds=False)
    assert "belong to another home" in refused.stderr
