// Particles lay a scent that spreads and fades, and turn to where it is strongest, until they form
// strands. The run writes a time series, frames for ParaView and a film, and can be resumed.

#include <orrery/orrery.hpp>
#include <orrery/particles.hpp>

using namespace orrery;

constexpr int side = 256;

struct Amoeba {
  Position at;
  Vector heading;

  Vector turned(double sine) const {
    return heading * std::sqrt(1 - sine * sine) + Vector{-heading.y, heading.x} * sine;
  }

  void creep(Agent& me) {
    const auto scent_towards = [&](double sine) { return me.cell<float>(at + 5 * turned(sine)); };
    const float left = scent_towards(-0.6), right = scent_towards(0.6);
    if (std::max(left, right) > scent_towards(0)) heading = turned(left > right ? -0.5 : 0.5);
    at += heading;
    me.change_cell<float>() += 1;
  }
};

constexpr auto spread = [](const View<float>& scent) {
  return 0.18F * (scent() + scent(-1, 0) + scent(1, 0) + scent(0, -1) + scent(0, 1));
};

Task<> advance(World<Amoeba> mould, Lattice<float> scent, std::int64_t steps) {
  for (; steps > 0; --steps) {
    co_await mould.step(in_turn(&Amoeba::creep, scent));
    co_await scent.step(spread);
  }
}

Task<> grow() {
  const auto scent = co_await spawn_lattice<float>({side, side}, Neighbourhood::moore(), periodic);
  const auto mould =
      co_await spawn_world<Amoeba>(Space::box({side, side}, Edge::periodic), {.reach = 5});
  co_await mould.add(8000, [](Index, Agent& me) {
    const Vector any{me.rng().normal(), me.rng().normal()};
    return Amoeba{me.random_position(), any / length(any)};
  });

  RunLoop loop("slime mould");
  loop.checkpoint().add("scent", scent);
  loop.checkpoint().add("mould", mould);
  loop.record("mould.csv", 10, "strongest", [&] { return scent.reduce(std::identity{}, maximum); });
  loop.every(100,
             [&] { return mould.write_frame<Amoeba>("mould_*.vtp", "way", &Amoeba::heading); });
  io::GifWriter film("mould.gif", 512, 512, io::gradient(std::array{io::Rgb{}, io::Rgb{255, 220}}));
  loop.frames(
      30, [&] { return mould.draw(film, {512, 512}, [](const Amoeba&) { return 1; }); }, true);

  co_await loop.run(300, [&](std::int64_t steps) { return advance(mould, scent, steps); });
  film.commit();
}

int main(int argc, char** argv) { return run(argc, argv, grow); }
