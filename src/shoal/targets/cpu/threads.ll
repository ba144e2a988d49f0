; The thread pool and the entry point of every plan. Nothing here touches Python objects or the GIL.
;
; A program is a count, then for each sweep: its driver, its table and its number of tasks.
; Threads claim tasks by counting `unclaimed` down. They read the job only after a claim, and it
; cannot change until `unfinished` is zero, so a late thread is harmless and is never waited for.
; @PAUSE@ stands for the processor's spin-wait hint.

%Pool = type {
  i64,        ;  0 the calling thread's scratch
  i64, ptr,   ;  1 worker count, 2 workers
  ptr, ptr,   ;  3 acquire(lock, microseconds, 0), 4 release(lock)
  ptr, i64, [1 x i64], ;  5 a lock that is never released, 6 spins before sleeping
  ptr, ptr, ptr, i64, [4 x i64], ;  8 driver, 9 table, 10 slots, 11 tasks
  i64, [7 x i64], ; 13 unclaimed
  i64             ; 15 unfinished
}
%Worker = type { ptr, i64, ptr, i64, [4 x i64] } ; pool, scratch, lock, is_asleep

define void @run(ptr %pool, ptr %program, ptr %slots) nounwind {
entry:
  %count = load i64, ptr %program
  %first = getelementptr i64, ptr %program, i64 1
  br label %test
test:
  %n = phi i64 [0, %entry], [%next, %finished]
  %more = icmp slt i64 %n, %count
  br i1 %more, label %sweep, label %exit
sweep:
  %at = getelementptr {ptr, ptr, i64}, ptr %first, i64 %n
  %job = load {ptr, ptr, i64}, ptr %at
  %driver = extractvalue {ptr, ptr, i64} %job, 0
  %table = extractvalue {ptr, ptr, i64} %job, 1
  %tasks = extractvalue {ptr, ptr, i64} %job, 2
  %is_small = icmp eq i64 %tasks, 1
  br i1 %is_small, label %alone, label %together
alone:
  %scratch_at = getelementptr %Pool, ptr %pool, i64 0, i32 0
  %scratch = load i64, ptr %scratch_at
  call void %driver(ptr %table, ptr %slots, i64 0, i64 %scratch)
  br label %finished
together:
  call void @parallel_for(ptr %pool, ptr %driver, ptr %table, ptr %slots, i64 %tasks)
  br label %finished
finished:
  fence seq_cst ; streamed stores become visible
  %next = add i64 %n, 1
  br label %test
exit:
  ret void
}

; Runs tasks until none is unclaimed, and says whether it ran any.
define internal i1 @drain(ptr %pool, i64 %scratch) nounwind {
entry:
  %job_at = getelementptr %Pool, ptr %pool, i64 0, i32 8
  %unclaimed = getelementptr %Pool, ptr %pool, i64 0, i32 13
  %unfinished = getelementptr %Pool, ptr %pool, i64 0, i32 15
  br label %look
look:
  %ran = phi i1 [false, %entry], [%ran, %claim], [true, %task]
  %left = load atomic i64, ptr %unclaimed seq_cst, align 8
  %any = icmp sgt i64 %left, 0
  br i1 %any, label %claim, label %exit
claim:
  %fewer = sub i64 %left, 1
  %attempt = cmpxchg ptr %unclaimed, i64 %left, i64 %fewer seq_cst seq_cst
  %won = extractvalue {i64, i1} %attempt, 1
  br i1 %won, label %task, label %look
task:
  %job = load {ptr, ptr, ptr, i64}, ptr %job_at
  %driver = extractvalue {ptr, ptr, ptr, i64} %job, 0
  %table = extractvalue {ptr, ptr, ptr, i64} %job, 1
  %slots = extractvalue {ptr, ptr, ptr, i64} %job, 2
  %tasks = extractvalue {ptr, ptr, ptr, i64} %job, 3
  %number = sub i64 %tasks, %left
  call void %driver(ptr %table, ptr %slots, i64 %number, i64 %scratch)
  fence seq_cst
  %before = atomicrmw sub ptr %unfinished, i64 1 seq_cst
  br label %look
exit:
  ret i1 %ran
}

define internal void @parallel_for(ptr %pool, ptr %driver, ptr %table, ptr %slots, i64 %tasks) nounwind {
entry:
  %setup = load {i64, i64, ptr, ptr, ptr, ptr, i64}, ptr %pool
  %scratch = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 0
  %worker_count = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 1
  %workers = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 2
  %acquire = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 3
  %release = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 4
  %held_lock = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 5
  %patience = extractvalue {i64, i64, ptr, ptr, ptr, ptr, i64} %setup, 6
  %job0 = insertvalue {ptr, ptr, ptr, i64} poison, ptr %driver, 0
  %job1 = insertvalue {ptr, ptr, ptr, i64} %job0, ptr %table, 1
  %job2 = insertvalue {ptr, ptr, ptr, i64} %job1, ptr %slots, 2
  %job = insertvalue {ptr, ptr, ptr, i64} %job2, i64 %tasks, 3
  %job_at = getelementptr %Pool, ptr %pool, i64 0, i32 8
  %unclaimed = getelementptr %Pool, ptr %pool, i64 0, i32 13
  %unfinished = getelementptr %Pool, ptr %pool, i64 0, i32 15
  store {ptr, ptr, ptr, i64} %job, ptr %job_at
  store atomic i64 %tasks, ptr %unfinished seq_cst, align 8
  store atomic i64 %tasks, ptr %unclaimed seq_cst, align 8
  %spare_tasks = sub i64 %tasks, 1
  %wanted = call i64 @llvm.smin.i64(i64 %worker_count, i64 %spare_tasks)
  br label %test
test:
  %n = phi i64 [0, %entry], [%next, %rouse], [%next, %wake]
  %more = icmp slt i64 %n, %wanted
  br i1 %more, label %rouse, label %help
rouse:
  %next = add i64 %n, 1
  %is_asleep = getelementptr %Worker, ptr %workers, i64 %n, i32 3
  %slept = atomicrmw xchg ptr %is_asleep, i64 0 seq_cst
  %must_wake = icmp ne i64 %slept, 0
  br i1 %must_wake, label %wake, label %test
wake:
  %lock_at = getelementptr %Worker, ptr %workers, i64 %n, i32 2
  %lock = load ptr, ptr %lock_at
  call void %release(ptr %lock)
  br label %test
help:
  %ran = call i1 @drain(ptr %pool, i64 %scratch)
  br label %wait
wait:
  %spins = phi i64 [0, %help], [%more_spins, %spin], [%more_spins, %nap]
  %left = load atomic i64, ptr %unfinished seq_cst, align 8
  %is_done = icmp eq i64 %left, 0
  br i1 %is_done, label %exit, label %spin
spin:
  @PAUSE@
  %more_spins = add i64 %spins, 1
  %is_patient = icmp slt i64 %spins, %patience
  br i1 %is_patient, label %wait, label %nap
nap: ; the last task may be waiting for this very core
  %timed_out = call i32 %acquire(ptr %held_lock, i64 20, i32 0)
  br label %wait
exit:
  ret void
}

define void @work(ptr %worker) nounwind {
entry:
  %own = load {ptr, i64, ptr}, ptr %worker
  %pool = extractvalue {ptr, i64, ptr} %own, 0
  %scratch = extractvalue {ptr, i64, ptr} %own, 1
  %lock = extractvalue {ptr, i64, ptr} %own, 2
  %is_asleep = getelementptr %Worker, ptr %worker, i64 0, i32 3
  %unclaimed = getelementptr %Pool, ptr %pool, i64 0, i32 13
  %acquire_at = getelementptr %Pool, ptr %pool, i64 0, i32 3
  %acquire = load ptr, ptr %acquire_at
  %patience_at = getelementptr %Pool, ptr %pool, i64 0, i32 6
  %patience = load i64, ptr %patience_at
  br label %look
look:
  %spins = phi i64 [0, %entry], [0, %look], [%more_spins, %spin], [0, %cancel], [0, %sleep]
  %ran = call i1 @drain(ptr %pool, i64 %scratch)
  br i1 %ran, label %look, label %spin
spin:
  @PAUSE@
  %more_spins = add i64 %spins, 1
  %is_patient = icmp slt i64 %spins, %patience
  br i1 %is_patient, label %look, label %announce
announce: ; then look once more, or a job posted just now would find this thread awake
  store atomic i64 1, ptr %is_asleep seq_cst, align 8
  %left = load atomic i64, ptr %unclaimed seq_cst, align 8
  %any = icmp sgt i64 %left, 0
  br i1 %any, label %cancel, label %sleep
cancel: ; if the caller has cleared the flag, it also releases the lock, which must be taken
  %flag = atomicrmw xchg ptr %is_asleep, i64 0 seq_cst
  %was_first = icmp ne i64 %flag, 0
  br i1 %was_first, label %look, label %sleep
sleep:
  %acquired = call i32 %acquire(ptr %lock, i64 -1, i32 0)
  br label %look
}

declare i64 @llvm.smin.i64(i64, i64)
