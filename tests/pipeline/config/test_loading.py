import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.errors import FacesieveError, UsageError
from pipeline.config import camera_from_url, load
from pipeline.config.reading import MAX_FILE_BYTES
from pipeline.messages import Settings

DOOR = '[cameras.door]\nurl = "rtsp://192.0.2.10/stream1"\n'
SITE = f"""
out = "results"
min_face = 40
transport = "udp"

{DOOR}
username = "admin"
password_env = "DOOR_PASSWORD"
threshold = 0.5
ignore = [[[0, 0], [0.5, 0], [0.5, 0.25]]]
zones.porch = [[0, 0], [1, 0], [1, 1]]

[cameras.'<script>&"é/#+']
url = "rtsp://192.0.2.11/a"
min_face = 60

[outputs.webhook.phone]
url = "https://example.com/hunter2"
secret_env = "HOOK_SECRET"
ca_file = "ca.pem"
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "hunter2@#%/")
    monkeypatch.setenv("HOOK_SECRET", "hunter2")

    def write(text):
        path = tmp_path / "site.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_each_camera_lays_its_own_keys_over_the_top_of_the_file(write, tmp_path):
    config = load(write(SITE))
    door, other = config.cameras["door"], config.cameras['<script>&"é/#+']
    assert door.url == "rtsp://admin:hunter2%40%23%25%2F@192.0.2.10/stream1"
    assert door.source.settings == Settings(
        min_face=40,
        threshold=0.5,
        ignore=(((0, 0), (0.5, 0), (0.5, 0.25)),),
        zones={"porch": ((0, 0), (1, 0), (1, 1))},
    )
    assert (other.settings, other.transport) == (Settings(min_face=60), "udp")
    assert config.settings == Settings(min_face=40)
    assert config.outputs.webhook["phone"].secret == "hunter2"


def test_paths_start_from_the_files_folder(write, tmp_path):
    (tmp_path / "clip.mp4").touch()
    config = load(write(f'model = "my.npz"\n{SITE}[cameras.clip]\nurl = "clip.mp4"'))
    assert config.out == tmp_path / "results"
    assert config.settings.model == str(tmp_path / "my.npz")
    assert config.cameras["clip"].url == str(tmp_path / "clip.mp4")
    assert config.outputs.webhook["phone"].ca_file == str(tmp_path / "ca.pem")


def test_the_command_line_beats_the_environment_which_beats_the_file(write, monkeypatch):
    path = write(f'redis = "redis://file"\n{SITE}')
    assert load(path).redis == "redis://file"
    monkeypatch.setenv("FACESIEVE_REDIS", "redis://:p#w@environment")
    assert load(path).redis == "redis://:p%23w@environment"
    config = load(path, redis="redis://option", min_face=30, skin=False, out=Path("x"), model=None)
    assert (config.redis, config.out) == ("redis://option", Path("x"))
    assert {(c.settings.min_face, c.settings.skin) for c in config.cameras.values()} == {
        (30, False)
    }


def test_secrets_that_a_command_does_not_use_need_not_be_set(write, monkeypatch):
    path = write(SITE)
    monkeypatch.delenv("DOOR_PASSWORD")
    monkeypatch.delenv("HOOK_SECRET")
    config = load(path, camera_urls=False, outputs=False)
    assert list(config.cameras["door"].settings.zones) == ["porch"]
    with pytest.raises(UsageError, match="DOOR_PASSWORD, which is not set"):
        load(path, outputs=False)


def test_only_a_changed_camera_compares_unequal(write):
    before = pickle.loads(pickle.dumps(load(write(SITE)))).cameras
    after = load(write(SITE.replace("0.25", "0.3"))).cameras
    assert [name for name in before if before[name] != after[name]] == ["door"]


def test_no_secret_is_in_a_repr(write):
    config = load(write(f'token = "hunter2"\nredis = "redis://:hunter2@cache"\n{SITE}'))
    shown = f"{config} {config.cameras} {config.outputs} {config.cameras['door'].source}"
    assert "192.0.2.10" in shown
    assert "hunter2" not in shown


def test_a_file_saved_on_windows_reads_the_same(write):
    assert load(write(SITE)) == load(write("\ufeff" + SITE.replace("\n", "\r\n")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            DOOR + "min-face = 30",
            "cameras.door.min-face is not a known key; did you mean min_face?",
        ),
        (DOOR + 'pasword = "hunter2"', "did you mean password?"),
        (DOOR + 'pass_env = "X"', "did you mean password_env?"),
        (DOOR.replace("cameras", "camera"), "did you mean cameras?"),
        ("zzz = 1", "the keys here are ca_file, cameras,"),
        (DOOR + "workers = 2", "move it to the top of the file"),
        (DOOR + "min_face = 2", "cameras.door.min_face must be a whole number from 12 up to 2,000"),
        ("threshold = nan", "threshold must be a number from 0 up to 1"),
        ('skin = "no"', "skin must be true or false"),
        (DOOR + 'transport = "TCP"', 'cameras.door.transport must be "tcp" or "udp"'),
        (DOOR + "password = 20272027", "cameras.door.password must be text in quotes"),
        (DOOR + "zones.'a b' = [[0, 0], [640, 0], [0, 480]]", 'zones."a b" must be a list of 3'),
        (DOOR + "ignore = [[0, 0], [1, 0], [0, 1]]", "ignore must be a list of up to 100 areas"),
        ("[cameras.door]", "cameras.door.url is missing"),
        ('[[cameras]]\nurl = "rtsp://a:hunter2@b"', "cameras must be a table"),
        ('cameras.door = "rtsp://a:hunter2@b"', "cameras.door must be a table"),
        ('[cameras."rtsp://a:hunter2@b"]\nurl = "rtsp://b"', "cannot be a URL"),
        (DOOR.replace("door", '"a\\nb"'), "no control character"),
        (DOOR.replace("door", "files"), "kept for scanned files"),
        (DOOR + 'password_env = "hunter2"', "must name an environment variable that is set"),
        (DOOR + 'password = "hunter2"', "needs a username"),
        (DOOR + 'password = "hunter2"\npassword_env = "HOOK_SECRET"', "keep one of them"),
        (DOOR.replace("//", "//a:hunter2@") + 'password = "x"', "given in the URL too"),
        (DOOR.replace("rtsp://", "ftp://a:hunter2@"), "must begin with rtsp://"),
        (DOOR.replace("rtsp://", "a:hunter2@"), "neither a file nor a URL"),
        (DOOR + f'username = "a"\npassword = "hunter2{"#" * 50}"', "at most 127 characters"),
        (DOOR + 'ca_file = "absent.pem"', "absent.pem cannot be read"),
        (DOOR + "password = hunter2", "is not valid TOML: Invalid value (at"),
        (DOOR + 'password = "hunter2\\x"\n', "line 3"),
        ('redis = "hunter2@cache"', "redis must be a URL that begins with redis://"),
        ('[outputs.mqtt.home]\nurl = "http://a:hunter2@b"', "outputs.mqtt.home is wrong"),
        (DOOR.encode("utf-16"), "save it again as UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 100_000 + "a = 1", "nested too deeply"),
        ("#" * (MAX_FILE_BYTES + 1), "at most 4 MB"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_an_error_names_the_file_the_key_and_the_mend_but_no_value(write, text, message):
    with pytest.raises(UsageError) as error:
        load(write(text))
    assert "site.toml: " in str(error.value)
    assert message in str(error.value)
    assert not any(secret in str(error.value) for secret in ("hunter2", "20272027", "\n"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_face": 0}, "--min-face must be a whole number"),
        ({"workers": 0}, "--workers must be a whole number from 1"),
        ({"cluster": "a:b"}, "--cluster must be up to 64 letters"),
        ({"listen": "9470"}, "--listen must be HOST:PORT"),
        ({"redis": "localhost"}, "--redis must be a URL"),
        ({"path": Path("absent.toml")}, "absent.toml: cannot be read"),
    ],
)
def test_a_wrong_option_is_named_as_it_was_typed(options, message):
    with pytest.raises(UsageError, match=message):
        load(**options)


@pytest.mark.parametrize(
    ("urls", "names"),
    [
        (["rtsp://admin:p@ss@cam:554/secret?key=1"], ["cam"]),
        (["rtsp://cam/a", "rtsp://cam/a"], ["cam"]),
        (["rtsp://cam:1/a", "rtsp://cam:2/a", "rtsp://door/a"], ["cam:1", "cam:2", "door"]),
        (["rtsp://nvr/1", "rtsp://nvr/2", "rtsp://nvr/3"], ["nvr", "nvr (2)", "nvr (3)"]),
        ([__file__], ["test_loading.py"]),
    ],
)
def test_a_camera_given_by_url_is_named_for_its_host(urls, names):
    assert list(load(urls=urls).cameras) == names


@given(st.lists(st.from_regex(r"rtsp://[ab](:[12])?/[xyz]", fullmatch=True), unique=True))
def test_no_camera_is_lost_to_a_shared_name(urls):
    assert [camera.url for camera in load(urls=urls).cameras.values()] == urls


def test_a_missing_file_is_a_failed_input_not_wrong_usage():
    with pytest.raises(FacesieveError, match=r"absent\.mp4: no such file") as error:
        camera_from_url("absent.mp4")
    assert not isinstance(error.value, UsageError)


@pytest.mark.parametrize(
    ("typed", "escaped"),
    [
        ("rediss://me:p@ss/#@10.0.0.1:6380/2", "rediss://me:p%40ss%2F%23@10.0.0.1:6380/2"),
        ("unix://:p@ss/#@/run/redis.sock", "unix://:p%40ss%2F%23@/run/redis.sock"),
        ("unix:///run/redis.sock?db=2", "unix:///run/redis.sock?db=2"),
    ],
)
def test_a_redis_password_may_be_typed_as_it_is(typed, escaped):
    assert load(redis=typed).redis == escaped
