// The twin of the VHDL testbench, for Verilator: the same files, pauses, checks and messages.
// Its arguments are the number of frames, the percentage of stalls and the seed.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

#include "Vdesign.h"

static long frames, stall_percent, seed;

static void require(bool holds, const char* port, const char* otherwise) {
    if (holds) return;
    std::printf("%s: %s\n", port, otherwise);
    std::exit(1);
}

static FILE* open_file(const char* path, const char* mode) {
    FILE* file = std::fopen(path, mode);
    require(file, path, "cannot be opened");
    return file;
}

static uint64_t read_hex(FILE* file) {
    uint64_t bits = 0;
    for (int c; (c = std::getc(file)) >= '0';) bits = bits << 4 | (c <= '9' ? c - '0' : c - 'a' + 10);
    return bits;
}

struct Stream {
    const char* name;
    FILE* file;
    int width;
    long size, random;
    CData &valid, &ready, &last;
    std::function<void(uint64_t)> put;  // only an input has this
    std::function<uint64_t()> get;
    long count = 0;
    uint64_t element = 0;
    bool is_held = false, is_offered = false;

    bool is_done() const { return count == size * frames; }
    bool is_last() const { return count % size == size - 1; }
    bool pauses() { return (random = random * 75 % 65537) % 100 < stall_percent; }

    void drive(bool is_endless) {
        if (!put) {
            ready = is_done() ? is_endless : !pauses();  // a full port would hold up the others
        } else if (is_done()) {
            valid = 0;
        } else if (!is_offered) {
            if (!is_held) element = read_hex(file);
            is_held = true;
            valid = is_offered = !pauses();
            last = is_last();
            put(valid ? element : ~element & ~0ull >> (64 - width));
        }
    }

    // Just before a clock edge. Returns whether an element moves.
    bool sample(bool is_endless) {
        if (!put) {
            require(!is_offered || (valid && get() == element), name,
                    "the element changed while it was stalled");
            if (!valid || (is_done() && is_endless)) return false;
            require(!is_done(), name, "an element follows the last frame");
            require(last == is_last(), name, "tlast is wrong");
            element = get();
            is_offered = true;
            if (ready) std::fprintf(file, "%0*llx\n", (width + 7) / 8 * 2, (unsigned long long)element);
        }
        if (!valid || !ready) return false;
        count++;
        is_held = is_offered = false;
        return true;
    }
};

int main(int, char** arguments) {
    frames = std::atol(arguments[1]);
    stall_percent = std::atol(arguments[2]);
    seed = std::atol(arguments[3]);
    Vdesign& top = *new Vdesign;
    std::vector<Stream> streams;
${connections}
    top.rst = 1;
    for (int edge = 0; edge < 6; edge++) {
        top.rst = edge < 4;
        top.clk = edge % 2;
        top.eval();
    }
    long clocks = 0;
    for (long idle = 0, quiet = 0; quiet < ${quiet};) {
        bool is_done = true, moves = false;
        for (Stream& stream : streams) {
            is_done &= stream.is_done();
            stream.drive(${is_endless});
        }
        top.clk = 0;
        top.eval();
        for (Stream& stream : streams) moves |= stream.sample(${is_endless});
        top.clk = 1;
        top.eval();
        (is_done ? quiet : clocks)++;
        idle = moves ? 0 : idle + 1;
        require(idle < ${patience}, "deadlock", "no port moves");
    }
    for (Stream& stream : streams) require(!std::fclose(stream.file), stream.name, "cannot be written");
${checks}
    std::printf("PASS: %ld frames in %ld clocks\n", frames, clocks);
}
