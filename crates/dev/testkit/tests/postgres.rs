//! The PostgreSQL that other tests rely on.

#[test]
#[cfg(unix)]
#[ignore = "run by cargo xtask interop"]
fn a_crash_loses_nothing_and_a_restore_loses_what_came_after_the_backup() {
    let mut postgres = pqair_testkit::Postgres::start();
    postgres.sql("create table t (n int); insert into t values (1)");
    postgres.back_up();
    postgres.sql("insert into t values (2)");
    postgres.crash();
    postgres.resume();
    assert_eq!(postgres.sql("select n from t order by n"), "1\n2\n");
    postgres.restore();
    assert_eq!(postgres.sql("select n from t"), "1\n");
}
