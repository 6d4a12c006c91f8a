orrery_add_library(io)
target_link_libraries(orrery_io
  PUBLIC orrery::graph
  PRIVATE GIF::GIF PNG::PNG PkgConfig::hdf5 PkgConfig::xxhash pugixml::pugixml ZLIB::ZLIB)
