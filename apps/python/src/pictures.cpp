#include <orrery/io/image.hpp>

#include "runs.hpp"

namespace python {
namespace {

using Levels = Numbers<const std::uint8_t>;

/// `frames` has the shape (frames, height, width), and `stops` a row for each colour.
template <class Writer, class... Options>
void write_frames(const std::filesystem::path& path, const Levels& frames, const Levels& stops,
                  Options... options) {
  const std::span colours = span_of<const orrery::io::Rgb>(stops);
  if (frames.ndim() != 3 || colours.size() < 2) throw std::invalid_argument("this is no picture");
  const nb::gil_scoped_release unlocked;
  Writer writer(path, static_cast<int>(frames.shape(2)), static_cast<int>(frames.shape(1)),
                orrery::io::gradient(colours), options...);
  writer.write_rows(span_of<const std::uint8_t>(frames));
  writer.commit();
}

}  // namespace

void bind_pictures(nb::module_& core) {
  core.def("write_png", write_frames<orrery::io::PngWriter>);
  core.def("write_gif", [](const std::filesystem::path& path, const Levels& frames,
                           const Levels& stops, int milliseconds) {
    write_frames<orrery::io::GifWriter>(path, frames, stops,
                                        std::chrono::milliseconds(milliseconds));
  });
}

}  // namespace python
