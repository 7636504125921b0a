import pytest

from daicho.producers.gate.guesses import is_guess

GUESSES = """
    Maybe we should use Redis
    MAYBE the cache is stale
    The user might prefer tabs
    The outage was probably DNS
    Perhaps Ken owns billing
    It is possibly a race
    I think the port is 8443
    I don’t think we use Kafka
    I guess so
    I'm not sure the backup ran
    It seems the disk is full
    The cache seems stale
    The leak is likely in the parser
    The deploy likely failed
    What if we moved to Postgres?
    If we were to migrate, costs would fall
    If we had more time, we would rewrite it
    Suppose the quota is 80
    Let's say the launch slips
    The launch may slip to June
    The launch in May may slip
    Users may be affected
    We may switch to Buildkite
    It may or may not work
    The cause could be the proxy
    Python 3 may break the script
    Ken said "ship it", so maybe it is done
    That might be the cause
    We found a bug that might be the cause
    The most likely cause is DNS
    It's possible the cache is stale
    The cache is potentially stale
    It sounds like the user prefers tabs
    I feel like the disk is the problem
    My hypothesis is that the cache is stale
    Assuming the quota is 80, we are fine
    The agent may crash
    We may approve it tomorrow
    来週になりそうです
    原因はDNSだと考えられる
    きっと田中さんが担当だ
    来週リリースされるみたい
    ｍａｙｂｅ it works
    たぶん来週リリースする
    多分、原因はDNSです
    来月引っ越すかもしれない
    原因はキャッシュかも
    明日は雨だろう
    間に合うでしょう
    設定が違う気がする
    担当は田中さんだと思います
    おそらく設定ミスです
    もしかしたら遅れる
    来週に延期されるらしい
    ディスクが満杯のようです
    遅れる可能性があります
    仮に移行するとしたら半年かかる
    もし予算があったら移行したのに
""".strip().splitlines()

STATEMENTS = """
    The launch is in May
    May is the busiest month
    the launch is on may 5
    the launch is in may next year
    May owns billing
    Ask Will in IT
    Will will lead the launch
    Guests may park here
    Only admins may deploy to production
    Contractors may not access billing
    The logo may be used in slides
    Each team may book two rooms
    If the build fails, page ops
    If you would like a refund, write to support
    If a change would break the API, ask Ken first
    Never say "maybe" to a customer
    Avoid the word probably in reports
    The options are yes, no or maybe
    The parser returns a Maybe value
    The flag is called maybe_retry
    We pushed with all our might
    The user plays Might and Magic
    We cannot possibly ship on Friday
    I think about security first
    The team believes in code review
    If you are not sure, ask Ken
    When unsure whether to deploy, ask ops
    The logo appears to the left of the title
    Make sure the backup ran
    The server could not be reached
    The server could be reached yesterday
    The user is supposed to sign in first
    Always flag code that might leak memory
    Warn me about anything that might break the build
    Do not run commands that may delete data
    Escalate any ticket that seems urgent
    List the most likely cause first
    Keep answers as short as they possibly can be
    It is possible to deploy from a laptop
    Confirm potentially destructive commands
    Alice may approve invoices up to $500
    The bot may not push to main
    Passwords may not contain spaces
    The field may be null
    危険かもしれない操作の前には必ず確認する
    障害の可能性がある場合は運用チームに連絡する
    必要と思われる場合はレビューを依頼する
    設定は次のようです。ポートは8443
    この猫はかわいらしい
    寒気がするときは休む
    締め日は毎月20日です
    ビルドが失敗したら運用チームに連絡する
    「たぶん」という言葉は使わない
    かもしれないという表現は避ける
    雨だろうと開催する
    彼の発表は素晴らしい
    ユーザーは自分らしい働き方を大切にしている
    その映画を観てみたいです
    ほかにも候補がある
    しかも、料金は無料です
    好きな食べ物はさかな
    担当はわかなです
    多分野の知識が必要です
    仮に登録した名前を削除した
""".strip().splitlines()


@pytest.mark.parametrize("text", [line.strip() for line in GUESSES])
def test_a_hedge_or_a_supposition_is_a_guess(text):
    assert is_guess(text)


@pytest.mark.parametrize("text", [line.strip() for line in STATEMENTS])
def test_a_word_that_only_looks_like_a_hedge_is_not_a_guess(text):
    assert not is_guess(text)
