from serving import served

with served() as call:
    assert call("/notes/a", "PUT", "milk")[0] == 204
    assert call("/notes/a") == (200, "milk")
