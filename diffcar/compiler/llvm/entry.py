"""The ways into a kernel, in LLVM assembly: `@work` for any thread, and `@handler` for XLA.

A job is four words: the table of arrays, the count of rows, the next row to take, and the next free
frame. Threads that work on one job each take a frame, and then rows while any last.
"""

import string

from diffcar.base.jax_internals import FFI_MAJOR, FFI_MINOR, FFI_OFFSETS
from diffcar.compiler.llvm.layout import HEADER_BYTES

_WORK = """
define ptr @work(ptr %job) #0 {
  %table = load ptr, ptr %job
  %count.at = getelementptr i64, ptr %job, i32 1
  %count = load i64, ptr %count.at
  %last = sub i64 %count, 1
  %next.at = getelementptr i64, ptr %job, i32 2
  %free.at = getelementptr i64, ptr %job, i32 3
  %start = atomicrmw add ptr %free.at, i64 $stride monotonic
  %padded = add i64 %start, $header
  %aligned = and i64 %padded, -$header
  %frame = inttoptr i64 %aligned to ptr
  %first.at = getelementptr i64, ptr %frame, i32 1
  %last.at = getelementptr i64, ptr %frame, i32 2
  store ptr %table, ptr %frame
  store i64 %last, ptr %last.at
  $enter
  br label %take
take:
  %first = atomicrmw add ptr %next.at, i64 $lanes monotonic
  %more = icmp slt i64 %first, %count
  br i1 %more, label %run, label %done
run:
  store i64 %first, ptr %first.at
  call void @rows(ptr %frame)
  br label %take
done:
  $leave
  ret ptr null
}
; With nounwind there are no tables for unwinding, which the linker on Windows may fail to place.
attributes #0 = { noinline nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" }
"""

# As in XLA, numbers too small to be normal are zero: on x86, work on them is very slow. For each
# kind of processor, what turns that on, and what puts it back.
_FLUSHING = {
    "x86_64": (
        """%usual = alloca i32
  %flushing = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %usual)
  %bits = load i32, ptr %usual
  %more.bits = or i32 %bits, 32832
  store i32 %more.bits, ptr %flushing
  call void @llvm.x86.sse.ldmxcsr(ptr %flushing)""",
        "call void @llvm.x86.sse.ldmxcsr(ptr %usual)",
    ),
    "aarch64": (
        """%usual = call i64 @llvm.aarch64.get.fpcr()
  %flushing = or i64 %usual, 16777216
  call void @llvm.aarch64.set.fpcr(i64 %flushing)""",
        "call void @llvm.aarch64.set.fpcr(i64 %usual)",
    ),
}

# XLA first asks which version of its FFI the handler is for. In a real call, the last argument is
# the count of rows, and the last result is the frames, a row for each thread.
_HANDLER = """
define internal ptr @field(ptr %struct, i64 %offset) #0 {
  %at = getelementptr i8, ptr %struct, i64 %offset
  %found = load ptr, ptr %at
  ret ptr %found
}

define internal ptr @collect(ptr %buffers, i64 %count, ptr %table) #0 {
entry:
  br label %next
next:
  %n = phi i64 [0, %entry], [%after, %next]
  %offset = mul i64 %n, 8
  %buffer = call ptr @field(ptr %buffers, i64 %offset)
  %data = call ptr @field(ptr %buffer, i64 ${Buffer.data})
  %to = getelementptr ptr, ptr %table, i64 %n
  store ptr %data, ptr %to
  %after = add i64 %n, 1
  %more = icmp sle i64 %after, %count
  br i1 %more, label %next, label %done
done:
  ret ptr %buffer
}

define ptr @handler(ptr %call) #0 {
  %table = alloca ptr, i32 $slots
  %job = alloca i64, i32 4
  %extension = call ptr @field(ptr %call, i64 ${CallFrame.extension_start})
  %extended = icmp ne ptr %extension, null
  br i1 %extended, label %check, label %run
check:
  %type.at = getelementptr i8, ptr %extension, i64 ${Extension_Base.type}
  %type = load i32, ptr %type.at
  %asks = icmp eq i32 %type, 1
  br i1 %asks, label %describe, label %run
describe:
  %metadata = call ptr @field(ptr %extension, i64 ${Metadata_Extension.metadata})
  %version.at = getelementptr i8, ptr %metadata, i64 ${Metadata.api_version}
  store {i64, ptr, i32, i32} {i64 24, ptr null, i32 $major, i32 $minor}, ptr %version.at
  %traits.at = getelementptr i8, ptr %metadata, i64 ${Metadata.traits}
  store i32 0, ptr %traits.at
  ret ptr null
run:
  %arguments = call ptr @field(ptr %call, i64 ${CallFrame.args.args})
  %counted = call ptr @collect(ptr %arguments, i64 $inputs, ptr %table)
  %count.at = call ptr @field(ptr %counted, i64 ${Buffer.data})
  %short = load i32, ptr %count.at
  %count = sext i32 %short to i64
  %results = call ptr @field(ptr %call, i64 ${CallFrame.rets.rets})
  %rest = getelementptr ptr, ptr %table, i64 $inputs
  %frames = call ptr @collect(ptr %results, i64 $outputs, ptr %rest)
  %free = call ptr @field(ptr %frames, i64 ${Buffer.data})
  %shape = call ptr @field(ptr %frames, i64 ${Buffer.dims})
  %threads = load i64, ptr %shape
  %with.table = insertvalue {ptr, i64, i64, ptr} zeroinitializer, ptr %table, 0
  %with.count = insertvalue {ptr, i64, i64, ptr} %with.table, i64 %count, 1
  %whole = insertvalue {ptr, i64, i64, ptr} %with.count, ptr %free, 3
  store {ptr, i64, i64, ptr} %whole, ptr %job
  call void @together(ptr %job, i64 %threads)
  ret ptr null
}
"""

# A thread that cannot be started only leaves more rows to the others.
_ON_THREADS = """
$declared
define internal void @together(ptr %job, i64 %threads) #0 {
  %thread = alloca ptr
  %several = icmp sgt i64 %threads, 1
  br i1 %several, label %start, label %alone
start:
  $start
  br i1 %started, label %others, label %alone
others:
  %rest = sub i64 %threads, 1
  call void @together(ptr %job, i64 %rest)
  $join
  ret void
alone:
  call ptr @work(ptr %job)
  ret void
}
"""
_POSIX_THREADS = {
    "declared": """declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(ptr, ptr)""",
    "start": """%error = call i32 @pthread_create(ptr %thread, ptr null, ptr @work, ptr %job)
  %started = icmp eq i32 %error, 0""",
    "join": """%id = load ptr, ptr %thread
  call i32 @pthread_join(ptr %id, ptr null)""",
}
_WINDOWS_THREADS = {
    "declared": """declare ptr @CreateThread(ptr, i64, ptr, ptr, i32, ptr)
declare i32 @WaitForSingleObject(ptr, i32)
declare i32 @CloseHandle(ptr)""",
    "start": """%id = call ptr @CreateThread(ptr null, i64 0, ptr @work, ptr %job, i32 0, ptr null)
  %started = icmp ne ptr %id, null""",
    "join": """call i32 @WaitForSingleObject(ptr %id, i32 -1)
  call i32 @CloseHandle(ptr %id)""",
}


class _Template(string.Template):
    braceidpattern = r"[\w.]+"


def entries(lanes: int, stride: int, inputs: int, outputs: int, triple: str) -> str:
    """`stride` is the bytes from one frame to the next, with room to align it."""
    # Apple has its own name for it.
    processor = triple.partition("-")[0].replace("arm64", "aarch64")
    enter, leave = _FLUSHING.get(processor, ("", ""))
    return _Template(_WORK + _HANDLER + _ON_THREADS).substitute(
        FFI_OFFSETS | (_WINDOWS_THREADS if "windows" in triple else _POSIX_THREADS),
        lanes=lanes, stride=stride, header=HEADER_BYTES, inputs=inputs, outputs=outputs,
        slots=inputs + outputs + 1, enter=enter, leave=leave, major=FFI_MAJOR, minor=FFI_MINOR,
    )  # fmt: skip
