// A hand-written dense 2D grid of points, rebuilt each tick by counting sort. A row of cells is
// one contiguous run of the x/y/z/id arrays, scanned without branches.

#include "flat_cells.hpp"

namespace {

struct Columns {
    std::vector<float> x, y, z;
    std::vector<Id> id;
};

// A candidate neighbour: the squared distance's bits above the slot, so it orders as an integer.
using Candidate = std::uint64_t;

// A scanner tests slots begin..end against a sphere and appends what is inside it to `out`.
struct Avx2Scanner {
    static constexpr const char* kName = "AVX2";

    static Id* ids(const Columns& c, std::uint32_t begin, std::uint32_t end, Vec3 p, float r2,
                   Id* out) {
        // Stores through `out` may alias anything, so read the columns' addresses once.
        const float *x = c.x.data(), *y = c.y.data(), *z = c.z.data();
        const Id* id = c.id.data();
        for (std::size_t i = begin; i < end; i += 8) {
            const unsigned inside = within(distances2x8(x + i, y + i, z + i, p), r2, end - i);
            out = append(out, inside & 15, load(id + i));
            out = append(out, inside >> 4, load(id + i + 4));
        }
        return out;
    }

    static Candidate* candidates(const Columns& c, std::uint32_t begin, std::uint32_t end, Vec3 p,
                                 float r2, Candidate* out) {
        const float *x = c.x.data(), *y = c.y.data(), *z = c.z.data();
        // Unpacking works within each half, so the lanes go in as 0 1 4 5 | 2 3 6 7.
        const auto lanes = _mm256_setr_epi32(0, 1, 4, 5, 2, 3, 6, 7);
        for (std::size_t i = begin; i < end; i += 8) {
            const __m256 d2 = distances2x8(x + i, y + i, z + i, p);
            const unsigned inside = within(d2, r2, end - i);
            const __m256i slots = _mm256_add_epi32(lanes, _mm256_set1_epi32(i));
            const __m256i bits = _mm256_permutevar8x32_epi32(_mm256_castps_si256(d2), lanes);
            out = append(out, inside & 15, _mm256_unpacklo_epi32(slots, bits));
            out = append(out, inside >> 4, _mm256_unpackhi_epi32(slots, bits));
        }
        return out;
    }

private:
    static unsigned within(__m256 d2, float r2, std::size_t remaining) {
        const unsigned live = (1u << std::min<std::size_t>(remaining, 8)) - 1;
        return live & _mm256_movemask_ps(_mm256_cmp_ps(d2, _mm256_set1_ps(r2), _CMP_LE_OQ));
    }

    static std::uint64_t* append(std::uint64_t* out, unsigned keep, __m256i values) {
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                            _mm256_permutevar8x32_epi32(values, load(&kPack<4>[keep])));
        return out + __builtin_popcount(keep);
    }
};

#ifdef __AVX512F__
struct Avx512Scanner {
    static constexpr const char* kName = "AVX-512";

    static Id* ids(const Columns& c, std::uint32_t begin, std::uint32_t end, Vec3 p, float r2,
                   Id* out) {
        for (std::uint32_t i = begin; i < end; i += 16) {
            const __mmask16 inside =
                within(distances2x16(&c.x[i], &c.y[i], &c.z[i], p), r2, end - i);
            out = append(out, inside, _mm512_loadu_si512(&c.id[i]));
            out = append(out, inside >> 8, _mm512_loadu_si512(&c.id[i + 8]));
        }
        return out;
    }

    static Candidate* candidates(const Columns& c, std::uint32_t begin, std::uint32_t end, Vec3 p,
                                 float r2, Candidate* out) {
        const auto lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
        // `low` and `high` interleave the slots with the distances, eight lanes each.
        const auto low = _mm512_set_epi32(23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
        const auto high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        for (std::uint32_t i = begin; i < end; i += 16) {
            const __m512 d2 = distances2x16(&c.x[i], &c.y[i], &c.z[i], p);
            const __mmask16 inside = within(d2, r2, end - i);
            const __m512i slots = _mm512_add_epi32(lanes, _mm512_set1_epi32(i));
            const __m512i bits = _mm512_castps_si512(d2);
            out = append(out, inside, _mm512_permutex2var_epi32(slots, low, bits));
            out = append(out, inside >> 8, _mm512_permutex2var_epi32(slots, high, bits));
        }
        return out;
    }

private:
    static __mmask16 within(__m512 d2, float r2, std::uint32_t remaining) {
        const __mmask16 live = (1u << std::min(remaining, 16u)) - 1;
        return _mm512_mask_cmp_ps_mask(live, d2, _mm512_set1_ps(r2), _CMP_LE_OQ);
    }

    static std::uint64_t* append(std::uint64_t* out, __mmask8 keep, __m512i values) {
        _mm512_storeu_si512(out, _mm512_maskz_compress_epi64(keep, values));
        return out + __builtin_popcount(keep);
    }
};
using WidestScanner = Avx512Scanner;
#else
using WidestScanner = Avx2Scanner;
#endif

template <class Scanner>
class Grid final : public Contender, FlatCells {
public:
    Grid(const World& world, float cell_size)
        : FlatCells(world.side, cell_size),
          points_(world.movers),
          candidates_(points_.size() + kPadding) {
        for (auto* axis : {&columns_.x, &columns_.y, &columns_.z}) axis->resize(candidates_.size());
        columns_.id.resize(candidates_.size());
        for (std::size_t n = 0; n < first_radius_.size(); ++n) first_radius_[n] = likely_radius(n);
    }

    void commit() override {
        cells_.sort(
            points_.size(), across_ * across_,
            [&](std::size_t i) { return cell_of(points_.shapes[i].centre); },
            [&](std::size_t i, std::uint32_t slot) {
                const Vec3 p = points_.shapes[i].centre;
                columns_.x[slot] = p.x;
                columns_.y[slot] = p.y;
                columns_.z[slot] = p.z;
                columns_.id[slot] = points_.ids[i];
            });
    }

    void radius(const Queries& all, Hits& hits) override {
        const auto& queries = all.radius;
        sort_by_cell(queries, sorted_.radius);
        for (std::size_t q = 0; q < queries.size(); ++q)
            hits.close(order_[q], scan<Scanner::ids>(sorted_.radius[q], hits.cursor()));
    }

    // Scans a radius guessed from the local density, and widens it until it holds enough points.
    void nearest(const Queries& all, Hits& hits) override {
        const auto& queries = all.nearest;
        sort_by_cell(queries, sorted_.nearest);
        for (std::size_t q = 0; q < queries.size(); ++q) {
            const Vec3 p = sorted_.nearest[q];
            Sphere reach{p, first_radius_[std::min(count_around(p), first_radius_.size() - 1)]};
            Candidate *const begin = candidates_.data(), *end;
            while ((end = scan<Scanner::candidates>(reach, begin)) < begin + kNeighbours)
                reach.radius *= 1.4f;

            Id* out = hits.cursor();
            for (const Candidate c : smallest(begin, end)) *out++ = columns_.id[std::uint32_t(c)];
            hits.close(order_[q], out);
        }
    }

    // Each point meets those after it up to the next cell, and three cells of the next row.
    void pairs(float distance, Hits& hits) override {
        if (distance > cell_size_) throw std::invalid_argument("the cells are too small");
        Id *firsts = hits.firsts(), *seconds = hits.seconds();
        const float r2 = distance * distance;
        for (int row = 0; row < across_; ++row) {
            const int own = row * across_, next = own + across_;
            const bool is_last = row + 1 == across_;
            for (std::uint32_t i = cells_.start(own), end = cells_.start(next); i < end; ++i) {
                const Vec3 p{columns_.x[i], columns_.y[i], columns_.z[i]};
                const int column = index_of(p.x), from = std::max(column - 1, 0);
                const int to = std::min(column + 2, across_);
                Id* out = Scanner::ids(columns_, i + 1, cells_.start(own + to), p, r2, seconds);
                if (!is_last)
                    out = Scanner::ids(columns_, cells_.start(next + from), cells_.start(next + to),
                                       p, r2, out);
                const Id id = columns_.id[i];
                for (Id* at = firsts; at == firsts || at < firsts + (out - seconds); at += 8)
                    std::fill_n(at, 8, id);
                firsts += out - seconds;
                seconds = out;
            }
        }
        hits.close_pairs(firsts - hits.firsts());
    }

    std::string instructions() const override { return Scanner::kName; }

private:
    template <class Query>
    void sort_by_cell(const std::vector<Query>& queries, std::vector<Query>& sorted) {
        const std::size_t cells = across_ * across_;
        int shift = 0;  // Neighbouring cells share a bucket when there are few queries.
        while (cells >> shift > queries.size()) ++shift;
        sorted.resize(queries.size());
        order_.resize(queries.size());
        query_cells_.sort(
            queries.size(), (cells >> shift) + 1,
            [&](std::size_t i) { return cell_of(anchor(queries[i])) >> shift; },
            [&](std::size_t i, std::uint32_t slot) {
                sorted[slot] = queries[i];
                order_[slot] = i;
            });
    }

    template <auto ScanRun>
    std::uint64_t* scan(const Sphere s, std::uint64_t* out) const {
        each_run(s, [&](std::uint32_t begin, std::uint32_t end) {
            out = ScanRun(columns_, begin, end, s.centre, s.radius * s.radius, out);
        });
        return out;
    }

    // The points in the 3 x 3 cells around p.
    std::size_t count_around(Vec3 p) const {
        const int x = std::clamp(index_of(p.x), 1, across_ - 2);
        const int y = std::clamp(index_of(p.y), 1, across_ - 2);
        std::size_t count = 0;
        for (int row = y - 1; row <= y + 1; ++row)
            count += cells_.start(row * across_ + x + 2) - cells_.start(row * across_ + x - 1);
        return count;
    }

    // The radius that should hold nearly twice the neighbours wanted, given count_around().
    float likely_radius(std::size_t count) const {
        const float area = 1.8f * kNeighbours * 9 * cell_size_ * cell_size_ / (count + 0.5f);
        const float as_disc = std::sqrt(area / kPi);
        const float as_ball = std::cbrt(area * kWorldHeight * 3 / (4 * kPi));
        return std::max(as_disc, as_ball);
    }

    static std::array<Candidate, kNeighbours> smallest(const Candidate* c, const Candidate* end) {
        std::array<Candidate, kNeighbours> best;
        best.fill(~Candidate{0});
        for (; c != end; ++c) {
            for (unsigned i = kNeighbours - 1; i > 0; --i)
                best[i] = std::min(best[i], std::max(best[i - 1], *c));
            best[0] = std::min(best[0], *c);
        }
        return best;
    }

    const Layer<Sphere>& points_;
    Columns columns_;
    BucketSort query_cells_;
    Queries sorted_;
    std::vector<std::uint32_t> order_;
    std::vector<Candidate> candidates_;
    std::array<float, 2048> first_radius_;
};

}  // namespace

std::unique_ptr<Contender> make_flat_grid(const World& world, Settings& settings) {
    const float cell_size = settings.number("cell");
    if (!wants_avx512(settings)) return std::make_unique<Grid<Avx2Scanner>>(world, cell_size);
    return std::make_unique<Grid<WidestScanner>>(world, cell_size);
}
