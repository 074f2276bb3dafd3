import json

from serving import served

with served() as call:
    assert json.loads(call("/add?a=1&b=2")[1]) == {"sum": 3}
