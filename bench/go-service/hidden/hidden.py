from serving import served

with served() as call:
    for name, text in [("a", "old"), ("b", ""), ("a", "100%s")]:
        assert call("/notes/" + name, "PUT", text)[0] == 204
    assert (call("/notes/a"), call("/notes/b")) == ((200, "100%s"), (200, ""))
    assert (call("/notes/c")[0], call("/notes/a", "DELETE")[0]) == (404, 405)
