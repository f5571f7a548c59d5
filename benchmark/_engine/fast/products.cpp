// out = bias + left @ right, in float32, on one thread with AVX-512. It skips the zeros of a sparse operand,
// such as word counts or the gradient behind a ReLU. Every route adds an element's terms in the same order,
// so the choice of route changes no value.

#include <immintrin.h>
#include <stdint.h>

namespace {

constexpr long LANES = 16;                             // Floats in a vector.
constexpr long ROWS = 384, DEPTH = 128, COLUMNS = 64;  // Of a block. A panel fits the first cache.
constexpr long TURNED = 256;                           // Columns of a block of a transposed result.
constexpr int TILE = 6;                                // Rows whose sums stay in registers.
constexpr int PROBES = 64;                             // Elements by which an operand's sparsity is judged.

struct Matrix {
    float* data;
    long rows, columns, down, across;  // The last two are strides.

    float* at(long row, long column) const { return data + row * down + column * across; }
    Matrix transposed() const { return {data, columns, rows, across, down}; }
    Matrix block(long row, long column, long height = LANES, long width = LANES) const {
        height = height < rows - row ? height : rows - row;
        width = width < columns - column ? width : columns - column;
        return {at(row, column), height, width, down, across};
    }
};

struct alignas(64) Scratch {
    float panel[DEPTH * COLUMNS];          // A block of `right`.
    float values[ROWS * DEPTH + LANES];    // The elements of a block of `left` that are not zero.
    int32_t places[ROWS * DEPTH + LANES];  // Where in the panel each one's row of `right` starts.
    long starts[ROWS + 1];                 // Where each row's `values` start.
    float turned[ROWS * TURNED];
};
thread_local Scratch own_scratch;

// The first `count` lanes.
__mmask16 first(long count) { return count >= LANES ? 0xffff : count > 0 ? (1 << count) - 1 : 0; }

// Copies up to 16 × 16 elements whose columns are contiguous. Four rounds of interleaving transpose them.
inline void copy_square(const Matrix& from, float* to, long down) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    const __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    const __mmask16 tall = first(from.rows), wide = first(from.columns);
    __m512 x[LANES], y[LANES];
    for (int j = 0; j < LANES; j++) x[j] = _mm512_maskz_loadu_ps(tall, from.at(0, j < from.columns ? j : 0));
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < LANES; i++)
            y[i] = _mm512_permutex2var_ps(x[i / 2], i % 2 ? high : low, x[i / 2 + 8]);
        for (int i = 0; i < LANES; i++) x[i] = y[i];
    }
    for (int i = 0; i < LANES; i++)
        if (i < from.rows) _mm512_mask_storeu_ps(to + i * down, wide, x[i]);
}

// To contiguous rows that start `down` apart.
void copy(const Matrix from, float* to, long down) {
    if (from.across == 1) {
        for (long i = 0; i < from.rows; i++)
            for (long j = 0; j < from.columns; j += LANES) {
                __mmask16 mask = first(from.columns - j);
                _mm512_mask_storeu_ps(to + i * down + j, mask, _mm512_maskz_loadu_ps(mask, from.at(i, j)));
            }
    } else if (from.down != 1) {
        for (long i = 0; i < from.rows; i++)
            for (long j = 0; j < from.columns; j++) to[i * down + j] = *from.at(i, j);
    } else if (from.across > down) {  // The more scattered side is visited in order.
        for (long j = 0; j < from.columns; j += LANES)
            for (long i = 0; i < from.rows; i += LANES)
                copy_square(from.block(i, j), to + i * down + j, down);
    } else {
        for (long i = 0; i < from.rows; i += LANES)
            for (long j = 0; j < from.columns; j += LANES)
                copy_square(from.block(i, j), to + i * down + j, down);
    }
}

// Asks the cache for the first `count` rows of `x`, and drops them from it.
inline void fetch(Matrix& x, long count) {
    for (; count > 0 && x.rows > 0; count--, x.rows--, x.data += x.down)
        for (long j = 0; j < x.columns; j += LANES) _mm_prefetch(x.data + j, _MM_HINT_T1);
}

void list_nonzeros(const Matrix left, Scratch& s) {
    const __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i steps = _mm512_mullo_epi32(lanes, _mm512_set1_epi32(COLUMNS));
    long count = s.starts[0] = 0;
    for (long i = 0; i < left.rows; i++) {
        if (i % LANES == 0) copy(left.block(i, 0, LANES, DEPTH), s.panel, DEPTH);
        for (long k = 0; k < left.columns; k += LANES) {
            __m512 x = _mm512_load_ps(s.panel + i % LANES * DEPTH + k);
            __mmask16 kept = _mm512_cmpneq_ps_mask(x, _mm512_setzero_ps()) & first(left.columns - k);
            __m512i places = _mm512_add_epi32(steps, _mm512_set1_epi32(k * COLUMNS));
            _mm512_storeu_ps(s.values + count, _mm512_maskz_compress_ps(kept, x));
            _mm512_storeu_si512(s.places + count, _mm512_maskz_compress_epi32(kept, places));
            count += __builtin_popcount(kept);
        }
        s.starts[i + 1] = count;
    }
}

// Rows [row, row + HEIGHT) of out = start + left @ panel. A `start` without data is zero.
template <int HEIGHT, int VECTORS, bool SPARSE>
inline void tile(const Matrix& out, const Matrix& start, const Matrix& left, long row, const Scratch& s) {
    __m512 sums[HEIGHT][VECTORS];
    __mmask16 last = first(out.columns - (VECTORS - 1) * LANES);
    for (int i = 0; i < HEIGHT; i++)
        for (int j = 0; j < VECTORS; j++)
            sums[i][j] = !start.data ? _mm512_setzero_ps()
                : _mm512_maskz_loadu_ps(j + 1 < VECTORS ? 0xffff : last, start.at(row + i, 0) + j * LANES);
    for (long k = SPARSE ? s.starts[row] : 0, end = SPARSE ? s.starts[row + 1] : left.columns; k < end; k++) {
        const __m512* right = (const __m512*)(s.panel + (SPARSE ? s.places[k] : k * COLUMNS));
        for (int i = 0; i < HEIGHT; i++) {
            __m512 factor = _mm512_set1_ps(SPARSE ? s.values[k] : *left.at(row + i, k));
            for (int j = 0; j < VECTORS; j++) sums[i][j] = _mm512_fmadd_ps(factor, right[j], sums[i][j]);
        }
    }
    for (int i = 0; i < HEIGHT; i++)
        for (int j = 0; j < VECTORS; j++)
            _mm512_mask_storeu_ps(out.at(row + i, j * LANES), j + 1 < VECTORS ? 0xffff : last, sums[i][j]);
}

// All the rows. Meanwhile the block that is `next` in the panel is fetched.
template <int VECTORS>
void tiles(Matrix out, Matrix start, Matrix left, Matrix next, bool sparse, const Scratch& s) {
    if (next.across != 1) next = next.transposed();
    long row = 0, pace = (next.rows + out.rows - 1) / out.rows;
    for (; sparse && row < out.rows; row++) {
        fetch(next, pace);
        if (start.data != out.data || s.starts[row] < s.starts[row + 1])
            tile<1, VECTORS, true>(out, start, left, row, s);
    }
    for (; row + TILE <= out.rows; row += TILE) {
        fetch(next, pace * TILE);
        tile<TILE, VECTORS, false>(out, start, left, row, s);
    }
    for (; row + 2 <= out.rows; row += 2) tile<2, VECTORS, false>(out, start, left, row, s);
    if (row < out.rows) tile<1, VECTORS, false>(out, start, left, row, s);
}

void multiply(const Matrix out, const Matrix left, const Matrix right, float* bias, bool sparse, Scratch& s) {
    constexpr decltype(&tiles<1>) by_width[] = {tiles<1>, tiles<2>, tiles<3>, tiles<4>};
    for (long i = 0; i < out.rows; i += ROWS)
        for (long k = 0; k < left.columns; k += DEPTH) {
            Matrix part = left.block(i, k, ROWS, DEPTH);
            if (sparse) list_nonzeros(part, s);
            for (long j = 0; j < out.columns; j += COLUMNS) {
                Matrix sums = out.block(i, j, ROWS, COLUMNS);
                Matrix biases = {bias ? bias + j : nullptr, 0, 0, 0, 1};
                Matrix next = j + COLUMNS < out.columns ? right.block(k, j + COLUMNS, DEPTH, COLUMNS)
                                                        : right.block(k + DEPTH, 0, DEPTH, COLUMNS);
                copy(right.block(k, j, DEPTH, COLUMNS), s.panel, COLUMNS);
                by_width[(sums.columns - 1) / LANES](sums, k ? sums : biases, part, next, sparse, s);
            }
        }
}

int nonzero_probes(const Matrix& x) {
    int count = 0;
    for (uint32_t i = 0; i < PROBES; i++)  // Multiples of two irrational numbers spread evenly over a square.
        count += *x.at(i * 0xc13fa9a9u * x.rows >> 32, i * 0x91e10da5u * x.columns >> 32) != 0;
    return count;
}

void choose_and_multiply(const Matrix out, const Matrix left, const Matrix right, float* bias, Scratch& s) {
    bool sparse = out.columns >= COLUMNS && nonzero_probes(left) <= PROBES * 6 / 10;
    if (sparse || bias || out.rows < COLUMNS || nonzero_probes(right) > PROBES / 8)
        return multiply(out, left, right, bias, sparse, s);
    for (long i = 0; i < out.rows; i += TURNED)  // Only `right` is sparse: outᵀ = rightᵀ @ leftᵀ.
        for (long j = 0; j < out.columns; j += ROWS) {
            Matrix part = out.block(i, j, TURNED, ROWS);
            Matrix turned = {s.turned, part.columns, part.rows, part.rows, 1};
            multiply(turned, right.transposed().block(j, 0, ROWS, right.rows),
                     left.transposed().block(0, i, left.columns, TURNED), nullptr, true, s);
            copy(turned.transposed(), part.data, out.down);
        }
}

}  // namespace

extern "C" {

// `out` is contiguous. `bias` is one contiguous row, or null. `sizes` holds the number of matrices, rows,
// depth and columns, none of which is 0, and then the three strides of `left` and of `right`.
void bench_product(float* out, float* left, float* right, float* bias, const long* sizes) {
    const long count = sizes[0], rows = sizes[1], depth = sizes[2], columns = sizes[3];
    const long *l = sizes + 4, *r = sizes + 7;
    for (long i = 0; i < count; i++)
        choose_and_multiply({out + i * rows * columns, rows, columns, columns, 1},
                            {left + i * l[0], rows, depth, l[1], l[2]},
                            {right + i * r[0], depth, columns, r[1], r[2]}, bias, own_scratch);
}

// From PyTorch's stable C interface.
int aoti_torch_get_data_ptr(void* tensor, void** data);
int aoti_torch_get_dim(void* tensor, long* dim);
int aoti_torch_get_sizes(void* tensor, long** sizes);
int aoti_torch_get_strides(void* tensor, long** strides);

// The same for a compiled step, which passes tensors of two or three axes.
int aoti_torch_bench_product(void* out, void* left, void* right, void* bias) {
    void *tensors[] = {out, left, right, bias}, *data[4] = {};
    long axes, *l_sizes, *r_sizes, *l, *r;
    for (int i = 0; i < 4 && tensors[i]; i++)
        if (aoti_torch_get_data_ptr(tensors[i], data + i)) return 1;
    if (aoti_torch_get_dim(left, &axes) || aoti_torch_get_sizes(left, &l_sizes) ||
        aoti_torch_get_sizes(right, &r_sizes) || aoti_torch_get_strides(left, &l) ||
        aoti_torch_get_strides(right, &r))
        return 1;
    const long row = axes - 2, column = axes - 1;
    const long sizes[] = {row ? l_sizes[0] : 1, l_sizes[row], l_sizes[column], r_sizes[column],
                          l[0], l[row], l[column], r[0], r[row], r[column]};
    bench_product((float*)data[0], (float*)data[1], (float*)data[2], (float*)data[3], sizes);
    return 0;
}
}
