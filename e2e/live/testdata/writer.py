# Moves money between rows every 2 ms, with no busy timeout, until ~/stop is there.
import os, random, sqlite3, sys, time
pragmas, reopen = sys.argv[1], sys.argv[2] == "true"
def connect():
    db = sqlite3.connect("data", timeout=0)
    db.executescript("pragma synchronous=off; pragma wal_autocheckpoint=20;" + pragmas)
    return db
db = connect()
db.executescript("""create table t(id integer primary key, money, pad); create index i on t(money);
    with recursive n(i) as (select 1 union all select i+1 from n where i < 1000)
    insert into t select i, 0, hex(randomblob(8)) || zeroblob(1000) from n""")
open(os.environ["HOME"] + "/ready", "w").close()
while not os.path.exists(os.environ["HOME"] + "/stop"):
    amount = random.randint(1, 1000)
    for change in amount, -amount:
        db.execute("update t set money = money + ? where id = ?", (change, random.randint(1, 1000)))
    db.execute("insert into t values (null, 0, 'new')")
    db.commit()
    if reopen:
        db.close()
        db = connect()
    time.sleep(0.002)
