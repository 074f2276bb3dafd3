import json

from serving import served

with served() as call:
    assert json.loads(call("/add?b=-7&a=30")[1]) == {"sum": 23}
    assert [call(path)[0] for path in ("/add?a=1", "/add?a=x&b=1", "/sub?a=1&b=1")] == [400, 400, 404]
