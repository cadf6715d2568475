"""ID3 worked by hand on a textbook table: who buys a computer?

Each row of buyers.csv stands for 计数 (count) people, with their 年龄 (age), 收入 (income), whether they
are a 学生 (student), their 信誉 (credit), and 是否购买 (whether they bought).
"""

from pathlib import Path

import treerules

TABLE = Path(__file__).with_name("buyers.csv")
ROLES = {"target": "是否购买", "weight": "计数"}

print("At the root, age gains most:\n")
print(treerules.gains(TABLE, **ROLES).to_text(branches=True))

print("\nThe middle-aged all buy. Among the young, being a student settles it:\n")
print(treerules.gains(TABLE, **ROLES, where='年龄 = "青年"'))

print("\nAmong the old, credit settles all but one person:\n")
print(treerules.gains(TABLE, **ROLES, where='年龄 = "老年"'))

print("\nID3 makes those choices. A least gain of 0.1 bit keeps it from chasing the one exception:\n")
print(treerules.train(TABLE, **ROLES, algorithm="id3", min_gain=0.1))
