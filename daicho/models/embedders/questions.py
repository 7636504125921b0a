"""Questions about nothing in particular. The mean of their vectors is what a query owes to being a question at all.

Left in, it draws the query to stored questions and to small talk in its own language.
"""

import re

_ENGLISH = """What is it?|Where do I keep it?|When did we do that?|Which one do we use?|Who is my contact?
How many do I have?|What did I say about it?|How often does it happen now?|Why did we choose that?
What is my usual one called?|Do I have any?|What are the ones I mentioned?"""
_JAPANESE = """それは何？|私のはどこにある？|いつのことだっけ？|今はどれを使っていますか。|担当は誰？|いくつありますか？
それについて何と言ったっけ？|今はどうなっている？|なぜそうしたの？|私のものの名前は？|何かありましたか。|これまでのものを教えて。"""
_IN_JAPANESE_SCRIPT = re.compile("[\u3041-\u30ff\u4e00-\u9fff]")


def questions_like(query: str) -> tuple[str, ...]:
    """Those in Japanese for a query in its scripts, and otherwise those in English."""
    return tuple(re.split(r"[|\n]", _JAPANESE if _IN_JAPANESE_SCRIPT.search(query) else _ENGLISH))
