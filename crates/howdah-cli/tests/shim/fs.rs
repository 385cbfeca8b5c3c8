//! The file system shell. The lines are those of Hadoop 3.5.0's.

use crate::Sandbox;

/// `/d` holds an empty `_SUCCESS`, `a`, `big` and `sub/c`, all of them `me`'s and `us`'s.
fn sandbox() -> Sandbox {
    let big: String = (1..=2000).map(|number| format!("{number}\n")).collect();
    let sandbox =
        Sandbox::with(&[("d/_SUCCESS", ""), ("d/a", "hi\n"), ("d/big", &big), ("d/sub/c", "c\n")]);
    sandbox.shim("umask 022; hadoop fs -put d / && hadoop fs -chown -R me:us /d").succeeded();
    sandbox
}

#[test]
fn listing_and_measuring() {
    sandbox().assert_transcript(r"
        $ hadoop fs -ls /d
        Found 4 items
        -rw-r--r--   1 me us          0 DATE TIME /d/_SUCCESS
        -rw-r--r--   1 me us          3 DATE TIME /d/a
        -rw-r--r--   1 me us       8893 DATE TIME /d/big
        drwxr-xr-x   - me us          0 DATE TIME /d/sub
        $ hdfs dfs -ls -R -h 'hdfs:///d/{big,sub}'
        -rw-r--r--   1 me us      8.7 K DATE TIME hdfs:///d/big
        -rw-r--r--   1 me us          2 DATE TIME hdfs:///d/sub/c
        $ hadoop dfs -ls -C -S '/nope*' /d/sub -d
        ls: `/nope*': No such file or directory
        /d/sub/c
        ls: `-d': No such file or directory
        [1]
        $ hadoop fs -ls -C -r /d | head -n 2
        /d/sub
        /d/big
        $ hadoop fs -du /d
        0     0     /d/_SUCCESS
        3     3     /d/a
        8893  8893  /d/big
        2     2     /d/sub
        $ hadoop fs -du -s -h /d
        8.7 K  8.7 K  /d
        $ hadoop fs -count /d
        2            4               8898 /d
        $ hadoop fs -stat '%n:%b:%F:%a:%A:%u:%g:%%' /d/a /nope
        a:3:regular file:644:rw-r--r--:me:us:%
        stat: `/nope': No such file or directory
        [1]
        $ for t in 'e /d' 'd /d' 'f /d' 'z /d/_SUCCESS' 's /d/_SUCCESS' 'r /d/a' 'e /x'; do hadoop fs -test -$t; printf $?; done; echo
        0010101
    ");
}

#[test]
fn reading() {
    sandbox().assert_transcript(r"
        $ hadoop fs -cat '/d/[^_b]*' /d/sub/c
        hi
        cat: `/d/sub': Is a directory
        c
        [1]
        $ hadoop fs -head /d/big | cmp - <(head -c 1024 d/big)
        $ hadoop fs -tail /d/big | cmp - <(tail -c 1024 d/big)
        $ hadoop fs -cat $(yes /d/big | head -n 99) | head -n 1
        1
        $ gzip < d/a | hadoop fs -put - /unnamed && hadoop fs -text /unnamed /d/_SUCCESS /d/a
        hi
        hi
        $ mapred streaming -input /d/a -output /z --compress snappy -mapper cat -io keyonlytext 2> log
        $ mapred streaming -input /d/a -output /s --compress lz4 -outputformat SequenceFileOutputFormat 2> log
        $ hadoop fs -text '/{z,s}/part*' | tr '\t' =
        0=hi
        0
    ");
}

#[test]
fn copying_and_moving() {
    sandbox().assert_transcript(r"
        $ hadoop fs -put d/a /d
        put: `/d/a': File exists
        [1]
        $ hadoop fs -copyFromLocal d/a /x/y
        copyFromLocal: `/x/y': No such file or directory: `hdfs:///x/y'
        [1]
        $ hadoop fs -put d/a d/big /d/a
        put: `/d/a': Is not a directory
        [1]
        $ hadoop fs -put -f d/sub/c /d/a && echo more | hadoop fs -appendToFile - /d/a
        $ hadoop fs -appendToFile d/a d/a /d/a && hadoop fs -get /d/a && cat a
        c
        more
        hi
        hi
        $ hadoop fs -copyToLocal /d/a a
        copyToLocal: `a': File exists
        [1]
        $ hadoop fs -cp /d /d/sub
        cp: `/d' to `/d/sub/d': is a subdirectory of itself
        [1]
        $ hadoop fs -cp -p /d /e && hadoop fs -mv /e/a /e/big /e/sub && hadoop fs -stat %u:%n '/e/sub/[bc]*'
        me:big
        me:c
        $ hadoop fs -mv /d/a /e/sub/c
        mv: `/e/sub/c': File exists
        [1]
        $ hadoop fs -mv /d/a file://$PWD/b
        mv: `/d/a': Does not match target filesystem
        [1]
        $ hadoop fs -getmerge -nl -skip-empty-file /d merged && wc -l < merged
        2006
        $ hadoop fs -getmerge /d/sub /nope merged
        getmerge: `/nope': No such file or directory
        [1]
        $ ln -s merged link && hadoop fs -getmerge /d/sub link && cat merged
        c
        $ ln -s .. d/sub/loop && hadoop fs -moveFromLocal d /moved
        moveFromLocal: `d/sub/loop': Is a link to a directory that holds it
        [1]
        $ rm d/sub/loop && hadoop fs -moveFromLocal d /e && hadoop fs -cat /e/d/sub/c && ls -A
        c
        a
        link
        merged
    ");
}

#[test]
fn making_and_removing() {
    sandbox().assert_transcript(r"
        $ hadoop fs -mkdir /d /x/y /m /m/n
        mkdir: `/d': File exists
        mkdir: `hdfs:///x': No such file or directory
        [1]
        $ hadoop fs -mkdir -p /d /x/y && hadoop fs -touchz /x/y/z /d/a
        touchz: `/d/a': Not a zero-length file
        [1]
        $ hadoop fs -rmdir /m/n /x
        rmdir: `/x': Directory is not empty
        [1]
        $ hadoop fs -rm /d /nope /d/a
        rm: `/d': Is a directory
        rm: `/nope': No such file or directory
        Deleted /d/a
        [1]
        $ hadoop fs -rm -R -f -skipTrash /nope /m
        Deleted /m
        $ hadoop fs -rmr /x
        rmr: DEPRECATED: Please use '-rm -r' instead.
        Deleted /x
        $ hadoop fs -chmod -R go-r,u+x /d/sub && hadoop fs -chgrp all /d/sub && hadoop fs -stat -R %a:%g /d/sub
        711:all
        700:us
        $ hadoop fs -rm -x /d 2>&1 | head -n 1
        -rm: Illegal option -x
        [255]
        $ hadoop fs -shred /d 2>&1 | sed -n 1p
        -shred: Unknown command
        [255]
    ");
}

#[test]
fn housekeeping() {
    Sandbox::with(&[("my file", "a\n")]).assert_transcript(
        r"
        $ hadoop fs -mkdir /user/alice && hadoop fs -put my%20file /f && hadoop fs -expunge
        $ hadoop fs -touch /f /g && hadoop fs -setrep -w 2 /
        Replication 2 set: /f
        Replication 2 set: /g
        $ hadoop fs -get /f g%20h && cat 'g h'
        a
        $ hadoop fs -touchz '/zz*'
        touchz: `/zz*': No such file or directory
        [1]
    ",
    );
}

#[test]
fn links_and_odd_names_lose_nothing() {
    Sandbox::with(&[("src/d/x", "precious\n"), ("m/.notes.crc", "k\n"), ("m/.z.crc", ""), ("m/z", "")]).assert_transcript(r"
        $ mkdir -p dst/d && ln -s $PWD/src/d/x dst/d/x && $HOWDAH fs -cp -f src/d dst && cat src/d/x
        precious
        $ hadoop fs -moveFromLocal m /m && hadoop fs -ls -C /m
        /m/.notes.crc
        /m/z
        $ ln -s ../dst src/out && $HOWDAH fs -cp src dst
        cp: `src/out': Is a link to a directory that holds its copy
        [1]
        $ ln -s $PWD/src/d/x ../home/hdfs/m/link && hadoop streaming -files hdfs:///m -input /m/z -output /o 2>&1 | grep -c 'not followed'
        1
        [1]
    ");
}

#[test]
fn what_is_being_written_is_not_listed() {
    Sandbox::new().assert_transcript(r"
        $ hadoop fs -mkdir /i && { echo half; until ls -A ../home/hdfs/i | grep -q .; do sleep 0.01; done; hadoop fs -ls /i >&2; } | hadoop fs -put - /i/f
        $ hadoop fs -ls -C /i
        /i/f
    ");
}

#[test]
fn what_a_task_puts_into_its_jobs_output_is_committed_with_it() {
    let script = "wc -l | hadoop fs -put - /out/n.txt; hadoop fs -mkdir -p $mapreduce_output_fileoutputformat_outputdir/sub";
    Sandbox::with(&[("in", "a\n"), ("m.sh", script)]).assert_transcript(r"
        $ hadoop fs -put in / && hadoop streaming -input /in -output /out -mapper m.sh 2> log && hadoop fs -ls -C /out
        /out/_SUCCESS
        /out/n.txt
        /out/part-00000
        /out/sub
        $ hadoop streaming -input /in -output /in/x 2>&1 | grep -o 'a file stands'
        a file stands
        [5]
    ");
}
