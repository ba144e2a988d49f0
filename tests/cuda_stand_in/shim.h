// Enough of CUDA C for g++ to run Shoal's kernels. A block's threads are fibres, which take turns.
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

#define UNARY(name) extern "C" double name(double); extern "C" float name##f(float);
#define BINARY(name) extern "C" double name(double, double); extern "C" float name##f(float, float);
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint)
BINARY(copysign) BINARY(pow)
#define fma __builtin_fma
#define fmaf __builtin_fmaf
#define __log2f __builtin_log2f
#define __sinf __builtin_sinf
#define __cosf __builtin_cosf

typedef unsigned long long word;
#define BITS(name, To, From) \
    inline To name(From x) { To y; __builtin_memcpy(&y, &x, sizeof y); return y; }
BITS(__uint_as_float, float, unsigned) BITS(__float_as_uint, unsigned, float)
BITS(__longlong_as_double, double, long long) BITS(__double_as_longlong, long long, double)
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (word)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline word __umul64hi(word a, word b) { return (unsigned __int128)a * b >> 64; }

#define VECTORS(name, T) \
    struct name##1 { T x; }; \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    inline name##1 make_##name##1(T x) { return {x}; } \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(char, signed char) VECTORS(short, short) VECTORS(int, int) VECTORS(longlong, long long)
VECTORS(uchar, unsigned char) VECTORS(ushort, unsigned short) VECTORS(uint, unsigned)
VECTORS(ulonglong, word) VECTORS(float, float) VECTORS(double, double)

#define ATOMIC(name, updated) \
    template <class T> T name(T* at, T value) { T old = *at; *at = updated; return old; }
ATOMIC(atomicAdd, old + value) ATOMIC(atomicExch, value) ATOMIC(atomicAnd, old & value)
ATOMIC(atomicOr, old | value) ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicMin, old < value ? old : value) ATOMIC(atomicMax, old > value ? old : value)
template <class T> T atomicCAS(T* at, T expected, T value) {
    T old = *at;
    if (old == expected) *at = value;
    return old;
}

static struct { unsigned x; } threadIdx, blockIdx;

namespace shim {
enum Fault { NONE, MISALIGNED, DEADLOCK };
struct Barrier { unsigned arrived, generation; };
struct Call { void (*run)(Call*); };

static const unsigned MAX_THREADS = 1024, WARP = 32;
static ucontext_t scheduler, fibres[MAX_THREADS];
static char stacks[MAX_THREADS][64 << 10];
static bool has_ended[MAX_THREADS], has_moved;
static Barrier block, warps[MAX_THREADS / WARP];
static word sent[MAX_THREADS];
static unsigned threads;
static Fault fault;
static Call* call;

static void meet(Barrier& barrier, unsigned count) {
    unsigned generation = barrier.generation;
    has_moved = true;
    if (++barrier.arrived == count) barrier = {0, generation + 1};
    while (barrier.generation == generation) swapcontext(&fibres[threadIdx.x], &scheduler);
}

template <class T> T shuffle(unsigned mask, T value, unsigned source) {
    Barrier& warp = warps[threadIdx.x / WARP];
    __builtin_memcpy(&sent[threadIdx.x], &value, sizeof value);
    meet(warp, __builtin_popcount(mask));
    __builtin_memcpy(&value, &sent[source], sizeof value);
    meet(warp, __builtin_popcount(mask));
    return value;
}

static void fibre() {
    call->run(call);
    has_ended[threadIdx.x] = has_moved = true;
}

static void run_fibres() {
    for (unsigned n = 0; n < threads; n++) {
        if (!blockIdx.x) getcontext(&fibres[n]);
        fibres[n].uc_stack = {stacks[n], 0, sizeof stacks[n]};
        fibres[n].uc_link = &scheduler;
        makecontext(&fibres[n], fibre, 0);
        has_ended[n] = false;
    }
    do {
        has_moved = false;
        for (unsigned n = 0; n < threads; n++)
            if (!has_ended[threadIdx.x = n]) swapcontext(&scheduler, &fibres[n]);
    } while (has_moved);
    for (unsigned n = 0; n < threads; n++)
        if (!has_ended[n]) fault = DEADLOCK;
}

template <class... A> struct Binder {
    Call* call;
    Binder(void (*kernel)(A...), A... values) {
        auto body = [=] { kernel(values...); };
        struct Bound { Call call; decltype(body) kept; };
        Bound bound{{[](Call* self) { ((Bound*)self)->kept(); }}, body};
        call = (Call*)__builtin_memcpy(__builtin_malloc(sizeof bound), &bound, sizeof bound);
    }
};

// Copies the arguments now, as the driver does.
template <class... A> Call* bind(void (*kernel)(A...), void** arguments) {
    return Binder<A...>{kernel, *(A*)*arguments++...}.call;
}

extern "C" int run(Call* bound, unsigned blocks, unsigned count, bool do_threads_meet) {
    call = bound, threads = count, fault = NONE;
    for (blockIdx.x = 0; blockIdx.x < blocks && !fault; blockIdx.x++)
        if (do_threads_meet) run_fibres();
        else for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) call->run(call);
    return fault;
}

// What -fsanitize=alignment calls.
extern "C" void __ubsan_handle_type_mismatch_v1(void*, void*) { fault = MISALIGNED; }
}  // namespace shim

inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __syncthreads() { shim::meet(shim::block, shim::threads); }
template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
    return shim::shuffle(mask, value, threadIdx.x ^ bits);
}
template <class T> T __shfl_sync(unsigned mask, T value, unsigned lane, unsigned width) {
    return shim::shuffle(mask, value, threadIdx.x / width * width + lane);
}
