"""Everyday code gives the same result in the sandbox as in plain Python."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.tools import run, tool

pytestmark = pytest.mark.slow

FUNCTIONS = {
    "re, string": "return re.sub(f'[{re.escape(string.punctuation)}]', '', 'a, b!')",
    "json, csv, io": "return json.dumps(list(csv.DictReader(io.StringIO('a;b\\n1;2'), delimiter=';')))",
    "datetime, zoneinfo": "return datetime.datetime(2031, 3, 30, 1, tzinfo=datetime.UTC).astimezone(zoneinfo.ZoneInfo('Europe/Berlin')).isoformat()",
    "calendar, time": "return [calendar.monthrange(2032, 2)[1], time.strftime('%A %B', time.gmtime(0))]",
    "decimal, fractions": "return str(decimal.Decimal('0.285').quantize(decimal.Decimal('0.01'), decimal.ROUND_HALF_UP)) + str(fractions.Fraction(3, 6))",
    "statistics, math": "return [statistics.stdev([1, 2, 4]), math.comb(30, 7)]",
    "random": "return random.Random(7).sample(range(100), 5)",
    "hashlib, hmac, base64": "return base64.b32encode(hmac.digest(b'k', hashlib.sha3_256(b'x').digest(), 'sha256')).decode()",
    "secrets, uuid": "return [len(secrets.token_hex(8)), uuid.uuid4().version, str(uuid.uuid5(uuid.NAMESPACE_DNS, 'a.example'))]",
    "collections, itertools, heapq": "return heapq.nlargest(2, collections.Counter(itertools.chain('abca', 'cc')).items())",
    "unicodedata, textwrap, difflib": "return [unicodedata.name('ß'), textwrap.wrap('one two three', 7), difflib.get_close_matches('appel', ['apple'])]",
    "codecs": "return ['bücher'.encode('idna').decode(), '日本'.encode('shift_jis').hex(), codecs.encode('abc', 'rot13')]",
    "gzip, bz2, lzma": "return lzma.decompress(lzma.compress(bz2.decompress(bz2.compress(gzip.decompress(gzip.compress(b'x')))))).decode()",
    "zipfile, tempfile, pathlib": "with tempfile.TemporaryDirectory() as d:\n    with zipfile.ZipFile(f'{d}/a.zip', 'w') as z:\n        z.writestr('in/a.txt', 'hi')\n    zipfile.ZipFile(f'{d}/a.zip').extractall(d)\n    return pathlib.Path(d, 'in/a.txt').read_text()",
    "shutil, glob, os": "os.makedirs('a/b')\nopen('x.txt', 'w').write('x')\nshutil.copyfile('x.txt', 'a/b/y.txt')\nos.rename('x.txt', 'z.txt')\nreturn sorted(glob.glob('**/*.txt', recursive=True))",
    "sqlite3, tempfile": "db = sqlite3.connect(tempfile.mkdtemp() + '/t.db')\ndb.execute('create table t(n)')\ndb.executemany('insert into t values (?)', [(1,), (2,)])\ndb.commit()\nreturn db.execute('select sum(n) from t').fetchone()",
    "xml.etree.ElementTree, html": "return html.escape(xml.etree.ElementTree.fromstring('<a>1 &lt; 2</a>').text)",
    "email.utils, mimetypes": "return [email.utils.parseaddr('Ada <a@b.example>'), mimetypes.guess_type('a.pdf')[0]]",
    "urllib.parse, ipaddress": "return [urllib.parse.urlencode({'q': 'a b'}), ipaddress.ip_network('192.0.2.0/28').num_addresses]",
    "tomllib, configparser": "c = configparser.ConfigParser()\nc.read_string('[a]\\nb=1')\nreturn [c['a']['b'], tomllib.loads('x = [1]')]",
    "concurrent.futures": "with concurrent.futures.ThreadPoolExecutor(16) as pool:\n    return list(pool.map(abs, range(-20, 0)))",
    "asyncio": "async def both():\n    return await asyncio.gather(asyncio.sleep(0, 1), asyncio.to_thread(len, 'ab'))\nreturn asyncio.run(both())",
    "logging, struct": "logging.basicConfig(level='INFO')\nlogging.info('hello')\nreturn struct.pack('>HI', 1, 2).hex()",
    "ssl": "return ssl.create_default_context().verify_mode.name",
    "numpy": "return numpy.linalg.solve([[2, 1], [1, 3]], [3, 5]).round(6).tolist() + numpy.random.default_rng(1).integers(9, size=3).tolist()",
    "pandas, io": "t = pandas.read_csv(io.StringIO('d;v\\n2031-01-01;1.234,5\\n2031-02-01;2,5'), sep=';', decimal=',', thousands='.', parse_dates=['d'])\nreturn t.set_index('d').tz_localize('Europe/Berlin').v.resample('YS').sum().tolist()",
    "requests": "return requests.Request('POST', 'https://a.invalid/x', json={'a': 1}, auth=('u', 'p')).prepare().headers['Content-Length']",
    "httpx": "with httpx.Client(transport=httpx.MockTransport(lambda r: httpx.Response(200, text=r.url.path))) as c:\n    return c.get('https://a.invalid/x').text",
    "boto3": "s3 = boto3.client('s3', region_name='eu-west-1', aws_access_key_id='a', aws_secret_access_key='b')\nreturn s3.generate_presigned_url('get_object', {'Bucket': 'bin', 'Key': 'k'}).split('?')[0]",
    "dateutil.parser, yaml": "return yaml.safe_dump({'when': str(dateutil.parser.parse('3 March 2031 4pm'))})",
    "bs4": "return bs4.BeautifulSoup('<p><a href=x>y</a>', 'html.parser').a['href']",
    "pyarrow, pyarrow.parquet, tempfile": "pyarrow.parquet.write_table(pyarrow.table({'n': [1, 2]}), path := tempfile.mkdtemp() + '/t.parquet')\nreturn pyarrow.parquet.read_table(path).to_pydict()",
    "openpyxl, tempfile": "book = openpyxl.Workbook()\nbook.active['A1'] = 5\nbook.save(path := tempfile.mkdtemp() + '/b.xlsx')\nreturn openpyxl.load_workbook(path).active['A1'].value",
    "pydantic": "return pydantic.TypeAdapter(pydantic.EmailStr).validate_python('Ada@EXAMPLE.com')",
}  # fmt: skip


@pytest.mark.parametrize("modules", FUNCTIONS)
def test_same_result_as_plain_python(shared_shop, tmp_path, modules):
    source = tool(FUNCTIONS[modules], above=f"import {modules}")
    confined = run(shared_shop, source)
    assert confined.error is None

    with shared_shop.backend.environments.in_use(shared_shop.tools.get("probe").packages) as packages:
        script = f"import sys\nsys.path.insert(0, {str(packages)!r})\n{source}\nimport json\nprint(json.dumps(probe()))"
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        plain = subprocess.run(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, check=True
        )
    assert confined.result == json.loads(plain.stdout)
