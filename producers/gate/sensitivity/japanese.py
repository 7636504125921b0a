"""The Japanese wording of health, home addresses and personal finances.

Japanese leaves the subject out, so the verb, not a pronoun, shows that a person is meant.
"""

from daicho.producers.gate.sensitivity.topic import topic

_NEAR = "[^。!?]{0,12}"
_MONEY = r"(?:[\d,.一二三四五六七八九十百千]+ ?(?:万|億|円|ドル)|¥\d)"
_AS_WORK = "(?:システム|計算|ポイント|表示|フィールド|欄|機能|アプリ)"
_BUSINESS = f"(?:会社|当社|弊社|同社|企業|政府|平均|技術的|事業){_NEAR}§|§{_AS_WORK}"
_PERSON = "(?:私|わたし|僕|俺|自分|彼|彼女|さん|氏|母|父|妻|夫|息子|娘|兄|姉|弟|妹|ユーザー?)"
_HOUSE_NUMBER = r"(?:\d+[-−‐ー]\d+|[\d一二三四五六七八九十]+(?:丁目|番地))"

JAPANESE = (
    topic(
        "health",
        "糖尿病 うつ病 鬱病 双極性障害 統合失調症 適応障害 発達障害 パニック障害 摂食障害 不安障害 睡眠障害 "
        "認知症 依存症 不眠症 自閉症 白血病 心臓病 高血圧 喘息 ぜんそく てんかん 脳梗塞 心筋梗塞 肝炎 肺炎 腫瘍 癌 "
        "片頭痛 偏頭痛 (?<=[乳胃肺腸臓宮腺])(?:がん|ガン) がん(?=[とでをにがの])(?!がん) (?<!を)うつ(?=[とでにの]) "
        "アレルギー 持病 難病 hiv adhd ptsd",
        f"§{_NEAR}(?:と診断|を患|にかか|に罹|になっ|になり|を発症|が見つか|が再発|で(?:入院|通院|休職)|治療中|陽性)",
        "§(?:持ち|です|でした|だ(?:。|$)|なので|だから|があ[るり]|を抱え|の(?:薬|治療|手術)を)",
        f"{_PERSON}(?:の|は|には|が){_NEAR}§",
        "(?:病名|診断|持病)(?:は|: )§|^§(?:は|: )[^。]{1,10}(?:です|$)",
        unless=f"§{_NEAR}(?:研究|啓発|予防|とは|データ|論文)|§{_AS_WORK}",
    ),
    topic(
        "health",
        "妊娠 流産 入院 通院 手術 透析 不妊治療 抗がん剤 抗うつ[薬剤] 睡眠薬 インスリン 心療内科 精神科",
        "§(?:中|して|しま|した|する予定|予定|を受け|を(?:飲|服用|打|処方|始め)|に通)",
        f"{_PERSON}(?:の|は|が){_NEAR}§",
        r"§\d+[週かヶカ]",
        unless=f"§{_NEAR}(?:研究|とは|データ|システム)",
    ),
    topic(
        "address",
        "自宅 住所 住まい 実家 住んで 在住 引っ越",
        f"§[^。]{{0,30}}{_HOUSE_NUMBER}|{_HOUSE_NUMBER}[^。]{{0,25}}§",
        unless=f"(?:会社|本社|支社|オフィス|店舗?|倉庫|事務所|工場){_NEAR}§|§{_AS_WORK}",
        telling=False,
    ),
    topic(
        "finance",
        "年収 月収 給料 給与 月給 手取り 貯金 預金 貯蓄 借金 "
        "(?<!ク)(?:(?<!ド)|(?<=カード))ローン(?!チ) 年金 口座残高 家賃 ボーナス",
        f"§{_NEAR}{_MONEY}|{_MONEY}の§",
        "§(?:を抱え|を滞納|の返済に|が返せ)",
        unless=_BUSINESS,
    ),
    topic("finance", "借金", "§があ[るり]", unless=_BUSINESS),
    topic("finance", "自己破産 生活保護 債務整理", "§(?:し[たてま]|を(?:し|受|申請)|中)"),
    topic("finance", "口座", rf"§{_NEAR}\d{{7}}", unless=_BUSINESS, telling=False),
)
