#pragma once

// The loop around a user's law of pair forces.

#include <orrery/detail/domain/vectors.hpp>
#include <orrery/detail/particles/population.hpp>
#include <orrery/particles/pair.hpp>

#include <cstring>

// The loop over the lanes has to stay one for g++ to vectorise it, and to go for clang to.
#ifdef __clang__
#define ORRERY_PAIR_LOOP [[gnu::flatten]]
#define ORRERY_EACH_LANE _Pragma("clang loop unroll(full)")
#else
#define ORRERY_PAIR_LOOP \
  [[gnu::flatten, gnu::optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")]]
#define ORRERY_EACH_LANE _Pragma("GCC unroll 1")
#endif

namespace orrery::detail::particles {

/// How many particles one meets at a time. It is the same on every processor, and so are the bits.
inline constexpr int lanes = 4;
using Lanes [[gnu::vector_size(lanes * sizeof(double))]] = double;
using LaneMask [[gnu::vector_size(lanes * sizeof(double))]] = std::int64_t;

/// A tile's particles and its ghosts, in slots that are sorted so that neighbours lie side by side.
///
/// A slot's list is of windows: runs of `lanes` later slots, which between them hold each of its
/// later neighbours once. That takes a tenth of the memory of a list of the neighbours themselves.
struct PairWork {
  Row slots = 0;
  std::array<const double*, 3> at{};
  std::array<double*, 3> force{};
  const double* shares = nullptr;  ///< For totals: a half for the tile's own, and 0 for a ghost.
  const std::uint16_t* hops = nullptr;  ///< From the slot, or its last window, to the next.
  const std::uint32_t* list_ends = nullptr;
  double reach2 = 0;
  Population* population = nullptr;  ///< With the ghosts, if the law needs them.
  const Row* rows = nullptr;         ///< Of each slot.
};

using PairKernel = PairTotals(const PairWork&);

template <class T, class Law, bool Totals>
struct PairLoop {
  using Signature = PairKernel;
  static constexpr bool sees_agents = !std::invocable<const Law&, double>;
  Law law;

  PairTotals operator()(const PairWork& work) const {
    return vector_bits() >= 256 ? run_256(work) : run_128(work);
  }

  ORRERY_PAIR_LOOP ORRERY_256_BITS PairTotals run_256(const PairWork& work) const {
    return run(work);
  }
  ORRERY_PAIR_LOOP PairTotals run_128(const PairWork& work) const { return run(work); }

  [[gnu::always_inline]] PairTotals run(const PairWork& shared) const {
    // Copies, which the compiler can tell that no store to a force changes.
    constexpr bool small = std::is_trivially_copyable_v<Law> && sizeof(Law) <= 256;
    const std::conditional_t<small, Law, const Law&> apply = law;
    const PairWork work = shared;
    [[maybe_unused]] const T* const agents = agents_of<T>(*work.population).data();
    const Lanes reach2 = Lanes{} + work.reach2;
    Lanes energy{};
    Lanes virial{};
    std::size_t next = 0;
    for (std::size_t i = 0; i < work.slots; ++i) {
      const std::size_t end = work.list_ends[i];
      if (next == end) continue;
      const Position own{work.at[0][i], work.at[1][i], work.at[2][i]};
      Lanes pull[3]{};
      for (std::size_t j = i; next < end; ++next) {
        j += work.hops[next];
        Lanes way[3];
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; ++axis) {
          std::memcpy(&way[axis], work.at[axis] + j, sizeof(Lanes));
          way[axis] -= own[axis];
        }
        const Lanes true2 = (way[0] * way[0]) + (way[1] * way[1]) + (way[2] * way[2]);
        const LaneMask within = true2 < reach2;
        const Lanes distance2 = true2 < reach2 ? true2 : reach2;

        double distances2[lanes];
        double pushes[lanes];
        [[maybe_unused]] double energies[lanes];
        std::memcpy(distances2, &distance2, sizeof(Lanes));
        ORRERY_EACH_LANE
        for (int lane = 0; lane < lanes; ++lane) {
          PairTerms terms;
          if constexpr (sees_agents) {
            terms = apply(Pair<T>{distances2[lane],
                                  {way[0][lane], way[1][lane], way[2][lane]},
                                  agents[work.rows[i]],
                                  agents[work.rows[j + lane]]});
          } else {
            terms = apply(distances2[lane]);
          }
          pushes[lane] = terms.force_over_r;
          if constexpr (Totals) energies[lane] = terms.energy;
        }
        Lanes push;
        std::memcpy(&push, pushes, sizeof push);
        push = within ? push : Lanes{};

        if constexpr (Totals) {
          Lanes share;
          Lanes term;
          std::memcpy(&share, work.shares + j, sizeof share);
          std::memcpy(&term, energies, sizeof term);
          share += work.shares[i];
          energy += within ? share * term : Lanes{};
          virial += share * push * distance2;
        } else {
#pragma GCC unroll 3
          for (int axis = 0; axis < 3; ++axis) {
            const Lanes force = push * way[axis];
            Lanes total;
            std::memcpy(&total, work.force[axis] + j, sizeof total);
            total += force;
            std::memcpy(work.force[axis] + j, &total, sizeof total);
            pull[axis] += force;
          }
        }
      }
      if constexpr (!Totals) {
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; ++axis) work.force[axis][i] -= sum_of(pull[axis]);
      }
    }
    return {sum_of(energy), sum_of(virial)};
  }

  [[gnu::always_inline]] static double sum_of(const Lanes& terms) {
    return (terms[0] + terms[2]) + (terms[1] + terms[3]);
  }
};

}  // namespace orrery::detail::particles
