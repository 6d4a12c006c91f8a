#include <fmt/format.h>

#include <bit>
#include <limits>

#include <orrery/io/input_error.hpp>
#include <orrery/io/npy.hpp>

#include "cli/nbody/read_bodies.hpp"
#include "cli/nbody/write_bodies.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/gzip.hpp"

namespace {

using Catch::Contains;
using orrery::gravity::Body;

std::vector<Body> read(std::string_view text, const nbody::Reading& reading = {}) {
  const test::ScratchFolder folder;
  return nbody::read_bodies(folder.write("bodies.txt", text), reading).bodies;
}

std::string refusal(std::string_view text, const nbody::Reading& reading = {}) {
  try {
    read(text, reading);
  } catch (const orrery::io::InputError& error) {
    return error.what();
  }
  return "accepted";
}

const std::vector<Body> clean{{1.5, {0.015, -2, 3}, {4, 5, 6}}, {0, {7, 8, 9}, {-1, -2, -3.25}}};

}  // namespace

TEST_CASE("a table gives the same bodies however it was saved") {
  const std::string text = GENERATE(
      as<std::string>(), "1.5 0.015 -2 3 4 5 6\n0 7 8 9 -1 -2 -3.25\n",
      test::gzipped("1.5 0.015 -2 3 4 5 6\n0 7 8 9 -1 -2 -3.25\n"),
      "1.5 0.015 -2 3 4 5 6\n0 7 8 9 -1 -2 -3.25\n\nMade by A. Student in Class 12, 2004\n2 "
      "bodies\n",
      "1.5,0.015,-2,3,4,5,6\n0,7,8,9,-1,-2,-3.25\nSource: our own,,,,,,\n",
      "#m\tx\t\ty\t\tz\t\tvx\tvy\tvz\ta\tb\tc\td\te\tf\tg\th\n1.5\t0.015\t-"
      "2\t3\t4\t5\t6\t1\n0\t7\t8\t9\t-1\t-2\t-3.25\t1\n",
      "  -1   1.5 0.015 -2 3 4 5 6 \n\n  -1 0 7 8 9 -1 -2 -3.25",
      "1.5\t\t0.015\t-2\t3\t4\t5\t6\n0\t\t7\t8\t9\t-1\t-2\t-3.25\n",
      "1.5, 0.015, -2, 3, 4, 5, 6,\r0, 7, 8, 9, -1, -2, -3.25,\r",
      "Sun 1.5 0.015 -2 3 4 5 6\nEarth 0 7 8 9 -1 -2 -3.25\n",
      "1.5 0.015 -2 3 4 5 6 the first one\n0 7 8 9 -1 -2 -3.25\n",
      "1.5 0.015 -2 3 4 5 6 # 1 star\n# 1 1 1 1 1 1 1\n0 7 8 9 -1 -2 -3.25\n",
      "! Fortran\n1.5,0.015,-2,3,4,5,6 #Sun\n// C\n0,7,8,9,-1,-2,-3.25#\n",
      "# mass in kg; x, y, z in pc; vx, vy, vz in km/s\n0.15+001 0.15-001 -2 3 4 5 6\n"
      "0 7 8 9 -1 -2 -3.25\n",
      "# x y z in AU\n1.5 0.015 -2 3 4 5 6\n0 7 8 9 -1 -2 -3.25\n",
      "# 1:x 2:y 3:z 4:vx 5:vy 6:vz 7:m\n0.015 -2 3 4 5 6 1.5\n7 8 9 -1 -2 -3.25 0\n",
      "% Format: x y z vx vy vz m\n0.015 -2 3 4 5 6 1.5\n7 8 9 -1 -2 -3.25 0\n",
      "+1.5D+00 1.5D-02 -2. 3d0 4E0 5 6\n0 7 8 9 \u22121 -2 -.325e1\n",
      "2\nRun 7 of 12\n# the mass m is in kg, and x in metres\n1.5 0.015 -2 3 4 5 6\n0 7 8 9 -1 -2 "
      "-3.25\n",
      "\xef\xbb\xbfmass,x,y,z,vx,vy,vz\r\n1.5,0.015,-2,3,4,5,6\r\n,,,,,,\r\n0,7,8,9,-1,-2,-3."
      "25\r\n",
      "sep=;\nMass;X;Y;Z;VX;VY;VZ\n1,5;0,015;-2;3;4;5;6\n0;7;8;9;-1;-2;-3,25\n",
      "1,5 0,015 -2 3 4 5 6\n0 7 8 9 -1 -2 -3,25\n",
      "m,x,y,z,vx,vy,vz\n\"1,5\",\"0,015\",\"-2\",3,4,5,6\n0,7,8,9,-1,-2,\"-3,25\"\n",
      "# vz vy vx z y x m\n6,5,4,3,-2,0.015,1.5\n-3.25,-2,-1,9,8,7,0\n",
      "# Columns: vz vy vx z y x m\n# made today\n6 5 4 3 -2 0.015 1.5\n-3.25 -2 -1 9 8 7 0\n",
      "x (AU) y (AU) z (AU) vx [km / s] vy vz mass (M sun)\n0.015 -2 3 4 5 6 1.5\n7 8 9 -1 -2 "
      "-3.25 0\n",
      "pos_x,pos_y,pos_z,V_x,vel y,vz_km_s,mass_kg\n0.015,-2,3,4,5,6,1.5\n7,8,9,-1,-2,-3.25,0\n",
      "Cluster "
      "47,,,,,,\n\nm,x,y,z,vx,vy,vz\nkg,m,m,m,m/s,m/s,m/"
      "s\n1.5,0.015,-2,3,4,5,6\n0,7,8,9,-1,-2,-3.25\n",
      ",m,x,y,z,vx,vy,vz,radius\n0,1.5,0.015,-2,3,4,5,6,\n1,0,7,8,9,-1,-2,-3.25,1\n",
      "m,x,y,z,vx,vy,vz\n1.5,0.015,-2,3,4,5,6,0.1\n0,7,8,9,-1,-2,-3.25,0.2\n",
      "\"m\" \"x\" \"y\" \"z\" \"vx\" \"vy\" \"vz\"\n\"a b\" 1.5 0.015 -2 3 4 5 6\n\"c\" 0 7 8 9 "
      "-1 -2 -3.25\n",
      "name,m,x,y,z,vx,vy,vz\n\"A, \"\"B\"\"\nC\",1.5,0.015,-2,3,4,5,6\n5\" disc "
      "#2,0,7,8,9,-1,-2,-3.25\n",
      "name,colour,m,x,y,z,vx,vy,vz\nA,#ff0000,1.5,0.015,-2,3,4,5,6\nB,%,0,7,8,9,-1,-2,-3.25\n",
      "name\tm\tx\ty\tz\tvx\tvy\tvz\nHD "
      "1\t1.5\t0.015\t-2\t3\t4\t5\t6\n\t0\t7\t8\t9\t-1\t-2\t-3.25\n");
  INFO(text);
  CHECK(read(text) == clean);
}

TEST_CASE("a table without z columns is flat") {
  const std::vector<Body> flat{{1, {2, 3, 0}, {4, 5, 0}}};
  CHECK(read("vy,vx,y,x,m\n5,4,3,2,1\n") == flat);
  CHECK(read("1 2 3 4 5\n") == flat);
}

TEST_CASE("the user's names for the columns replace the usual order and any header") {
  const std::string rows = "0.015 -2 3 99 4 5 6 1.5\n7 8 9 99 -1 -2 -3.25 0\n";
  const nbody::Reading reading{.columns = "x,y,z,_,vx,vy,vz,m"};
  CHECK(read(rows, reading) == clean);
  CHECK(read("a b c d e f g h\n" + rows, reading) == clean);
  CHECK_THAT(refusal(rows, {.columns = "x,y,z,vx,vy,vz,m"}),
             Contains("7 columns were named, but the table has 8"));
}

TEST_CASE("a bad or ambiguous table is refused by line and cause") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"", "bodies.txt: the file holds no rows"},
      {"m,x,y,z,vx,vy,vz\n", ":1: expected rows of at least 5 numbers"},
      {std::string("\xff\xfem\0,\0x\0", 8), "not UTF-8 text, but UTF-16"},
      {test::gzipped("1 0 0 0 0 0 0\n").substr(0, 20), "the gzipped file ends too soon"},
      {"PK\3\4", "a workbook"},
      {"1 0 0 0 0 0 0\n1 x" + std::string(3'000'000, '#') + " 0 0 0 0 0\n", ":2: 'x###"},
      {"1 0 0 0 0 0 0\n1 1 0 0 0 0\n1 2 0 0 0 0 0\n",
       ":2: this row has 6 fields, where the table has 7"},
      {"1 0 0 0\n1 1 0 0 0 0 0\n1 2 0 0 0 0 0\n", ":1: this row has 4 fields"},
      {"1 0 0 0 0 0 0\n1 1.5x 0 0 0 0 0\n", ":2: '1.5x' in column 2 is not a finite number"},
      {"1 a b c 0 0 0\n1 1 0 0 0 0 0\n", ":1: 'a' in column 2"},
      {"m,x,y,z,vx,vy,vz\n1,nan,0,0,0,0,0\n", ":2: 'nan' in column 2 (x)"},
      {"m,x,y,z,vx,vy,vz\n1,1e999,0,0,0,0,0\n", "'1e999'"},
      {"m,x,y,z,vx,vy,vz\n1,0,0,0,0,0,0\n#N/A,1,0,0,0,0,0\n", ":3: '#N/A' in column 1 (m)"},
      {"m,x,y,z,vx,vy,vz\n1,0,,0,0,0,0\n", ":2: column 3 (y) is empty"},
      {"m,x,y,z,vx,vy\n1,0,0,0,0,0\n", ":1: no column is named vz"},
      {"a,b,c,d,e,f,g\n1,0,0,0,0,0,0\n", ":1: no column is named mass"},
      {",x1,x2,x3,v1,v2,v3,mass\n0,1,2,3,4,5,6,7\n", ":1: no column is named x"},
      {"# x1 x2 x3 v1 v2 v3 mass\n1 2 3 4 5 6 7\n", ":1: no column is named x"},
      {"x1 x2 x3 v1 v2 v3 mass\n# in SI\n1 2 3 4 5 6 7\n", ":1: no column is named x"},
      {"m,x,y,z,vx,vy,vz,Mass\n1,0,0,0,0,0,0,2\n", "'m' and 'Mass' both name the column mass"},
      {"m x y z vx vy vz\n1 5 0 0 0 0 0 0\n2 5 1 0 0 0 0 0\n",
       "the first column may be row numbers"},
      {"# m x y z vx vy vz\n1 0 0 0 0 0\n", "the header names 7 columns, but line 2 has 6"},
      {"# First come x, y and z.\n# Then vx, vy and vz, and last the mass.\n1 2 3 4 5 6 7\n",
       ":2: the text above the table may give the columns in an unusual order"},
      {"1 1.5-2 0 0 0 0 0\n1 1 0 0 0 0 0\n", ":1: '1.5-2' in column 2"},
      {"[1, 2, 3, 4, 5, 6, 7]\n", ":1: this row is in brackets"},
      {"1\u00a00 0\u00a00 0\u00a00 0\n1 1 0 0 0 0 0\n", ":1: this row has 4 fields"},
      {"1 0 0 0 0 0\n", "6 columns of numbers, and no header"},
      {"0.5 0 0 0 0 0 0 1\n", "of which the first may be no id"},
      {"0,1,2,3,4,5,6\n1,0,0,0,0,0,0\n", ":1: '0,1,2,3,4,5,6' may be a row of data, or the header"},
      {"1 0 0 0 0 0 0\nThe planets:\n1 1 0 0 0 0 0\n", ":2: 'The planets:' is no row of the table"},
      {"1 0 0 0 0 0 0\n1 1 0 0 0 0 0\n\n1 2 0", ":4: this row has 3 fields"},
      {"3\n1 0 0 0 0 0 0\n1 1 0 0 0 0 0\n", "may count 3 bodies, but the table has 2"},
      {"0 0 0 0 0 0 1\n5 1 0 0 2 0 0.001\n",
       "--columns m,x,y,z,vx,vy,vz or --columns x,y,z,vx,vy,vz,m"},
      {"1 0 0 0 0 0 0 1\n2 5 1 0 0 2 0 0.1\n", "or --columns _,x,y,z,vx,vy,vz,m"},
      {"0 0 0 0 1\n1 0 0 1 0\n", "or --columns x,y,vx,vy,m"},
      {"2\n9e9\n1 0 0 0 5 a.gif\n2 1 0 0 -5 b.gif\n", "or --columns x,y,vx,vy,m"},
      {"1 0 0 0 0 0 0 0.1\n1 1 0 0 0 1 0 0.1\n", "of which the first may be no id"},
      {"0 1 0 0 0 0 0\n1 2 0 0 0 0 0\n2 3 0 0 0 0 0\n3 4 0 0 0 0 0\n", "or count the rows"},
      {"t,m,x,y,vx,vy\n0,1,0,0,0,0\n0,1,1,0,0,0\n5,1,0,1,0,0\n",
       ":4: the table holds several dates"},
      {"A 1 0 0 0 0\nB 2 1 0 0 0\nA 1 0 1 0 0\nB 2 1 1 0 0\n", ":3: 'A' is also on line 1"},
      {"Year,m,x,y,vx,vy\n1990,2,0,0,0,0\n1990,2,1,0,0,0\n1995,2,0,1,0,0\n1995,2,1,1,0,0\n",
       "--where 'year=1990'"},
      {"time_yr,m,x,y,vx,vy\n0,2,0,0,0,0\n0,2,2,0,0,0\n3,2,1,0,0,0\n3,2,3,0,0,0\n",
       "--where 'timeyr=0'"},
      {"out,m,x,y,vx,vy\n7,2,0,0,0,0\n8,2,1,0,0,0\n7,3,0,1,0,0\n8,3,1,1,0,0\n", "--where 'out=7'"},
      {"May A 2 0 0 0 0\nMay B 3 1 0 0 0\nJune A 2 0 1 0 0\nJune B 3 1 1 0 0\n",
       "name it date with --columns"},
      {"# first\n2 0 0 0 0\n3 1 0 0 0\n# second\n2 0 1 0 0\n3 1 1 0 0\n",
       ":5: the masses from line 2 on come again"},
      {"m,x,y,vx,vy\n2,0,0,0,0\n\nnot,yet,known,at,all\n", ":4: 'not' in column 1"},
      {"A 2 0 0 0 0\nB 3 1 0 0 0\n\nC 4 tba tba tba tba\n", ":4: 'tba' in column 3"},
      {"30 20 0 0 900\n40 25 0 3 2\n50 20 0 2 0\n", "or --columns x,y,vx,vy,m"},
      {"m,x (km),y (au),vx,vy\n1,0,0,0,0\n", "y is in au, but another axis in km"},
      {"body name m x y vx vy r\nA 1 2 3 4 5 6\n", "the header names 8 columns"},
      {"1 0 0 0 0 0 0\n-1 1 0 0 0 0 0\n", ":2: the mass, -1, is negative"},
      {"1;1.234;0;0;0;0;0\n1;1,5;0;0;0;0;0\n", ":2: '1,5' has a comma, but a number on line 1"},
      {"1\t1,234\t0\t0\t0\t0\t0\n", "may mark decimals or thousands"},
      {"m,x,y,vx,vy\n1,5,2,0,3,0,4,0,5,25\n1,5,3,0,3,0,4,0,5,25\n",
       ":2: this row has more numbers than the header"},
      {"1 0 0 0 0 0 0\n1,1,0,0,0,0,0\n1,2,0,0,0,0,0\n", ":1: this row has 1 field,"},
      {"name,m,x,y,vx,vy\nA,1,1,1,1,1\nTotal,1,2,2,2,2\n", ":3: this is a row of totals"},
      {"1 1 2 3 0 0 0\n1 0 0 0 0 0 0\n\n2 1 2 3 1 1 -1\n",
       ":4: this body is at the same place as the one on line 1"},
  }));
  INFO(text);
  CHECK_THAT(refusal(text), Contains(message));
}

TEST_CASE("a file that cannot be read is refused by name") {
  const test::ScratchFolder folder;
  CHECK_THROWS_WITH(nbody::read_bodies(folder / "absent"), Contains("absent: No such file"));
  CHECK_THROWS_WITH(nbody::read_bodies(folder.path()), Contains("Is a directory"));
}

TEST_CASE("written bodies read back bit for bit") {
  using Limits = std::numeric_limits<double>;
  const std::vector<Body> bodies{
      {Limits::max(), {0.1, -0.0, 1e-310}, {Limits::denorm_min(), 1.0 / 3, -1e22}}};
  const test::ScratchFolder folder;
  using Bits = std::array<std::uint64_t, 7>;
  for (const char* name : {"out.csv", "out.npy", "out.vtp"}) {
    nbody::write_bodies(folder / name, bodies);
    const auto packed =
        folder.write(name + std::string(".gz"), test::gzipped(test::read_file(folder / name)));
    for (const auto& path : {folder / name, packed}) {
      CHECK(std::bit_cast<Bits>(nbody::read_bodies(path).bodies.at(0)) ==
            std::bit_cast<Bits>(bodies[0]));
    }
  }
  CHECK_THAT(test::read_file(folder / "out.csv"), Catch::StartsWith("mass,x,y,z,vx,vy,vz\n"));
}

TEST_CASE("a NumPy array may be of floats, in Fortran order, and have other columns") {
  const test::ScratchFolder folder;
  orrery::io::NpyWriter<float> writer(folder / "a.npy", {2, 5});
  writer.write(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
  writer.commit();
  std::string bytes = test::read_file(folder / "a.npy");
  CHECK(read(bytes, {.columns = "x,y,vx,vy,m"}) ==
        std::vector<Body>{{5, {1, 2, 0}, {3, 4, 0}}, {10, {6, 7, 0}, {8, 9, 0}}});
  bytes.replace(bytes.find("False"), 5, "True ");
  CHECK(read(bytes, {.columns = "x,y,vx,vy,m"}) ==
        std::vector<Body>{{9, {1, 3, 0}, {5, 7, 0}}, {10, {2, 4, 0}, {6, 8, 0}}});
  CHECK_THAT(refusal(bytes), Contains("the shape is (2, 5); --columns"));
}

TEST_CASE("one date is picked from several") {
  const std::string text =
      "body,JD,m,x,y,z,vx,vy,vz\nA,10.5,1.5,1,1,1,0,0,0\nA,11.5,1.5,0.015,-2,3,4,5,6\n"
      "B,10.5,0,2,2,2,0,0,0\nB,11.5,0,7,8,9,-1,-2,-3.25\n";
  CHECK_THAT(refusal(text), Contains(":3: 'A' is also on line 2") && Contains("--where 'jd=10.5'"));
  CHECK(read(text, {.where = "jd=11.50"}) == clean);
  CHECK_THAT(refusal(text, {.where = "jd=12"}), Contains("no row has jd=12"));
}

TEST_CASE("what only resembles dates or another order is read") {
  const std::string text = GENERATE(
      as<std::string>(),
      "m,x,y,vx,vy,T\n2,0,0,0,0,6000\n1,1,0,0,0,300\n1,2,0,0,0,300\n3,3,0,0,0,90\n",
      "name,m,x,y,vx,vy\ngiant,2,0,0,0,0\ngiant,2,1,0,0,0\ndwarf,1,2,0,0,0\ndwarf,1,3,0,0,0\n",
      "m,x,y,vx,vy,half\n1,0,0,0,0,1\n1,1,0,0,0,1\n1,2,0,0,0,2\n1,3,0,0,0,2\n",
      "2 0 0 0 0\n1 1 0 0 0\n2 2 0 0 0\n1 3 0 0 0\n",
      "9 0 0 0 0\n0.1 1 0 0 3\n0.2 4 0 0 1.5\n0.1 9 0 0 1\n");
  INFO(text);
  CHECK(read(text).size() == 4);
}

TEST_CASE("massless bodies may share a place with each other, and with no other") {
  CHECK(read("1 0 0 0 0 0 0\n0 2 0 0 0 1 0\n0 2 0 0 0 -1 0\n").size() == 3);
  CHECK_THAT(refusal("0 2 0 0 0 1 0\n0 2 0 0 0 -1 0\n1 2 0 0 0 0 0\n"), Contains("same place"));
}

TEST_CASE("G follows from the units of a header") {
  const auto [header, gravity, time] = GENERATE(table<std::string, double, std::string>({
      {"m (M_sun),x (AU),y (AU),vx (AU/yr),vy (AU/yr)", 39.4769, "yr"},
      {"mass_msun,x_au,y_au,vx_au_per_day,vy_au_per_day", 2.959122e-4, "day"},
      {"mass_mearth,x_km,y_km,vx_km_s,v_y_km_s", 398600.4, "s"},
      {"m [kg],x [m],y [m],vx [m s^-1],vy [m s^-1]", 6.6743e-11, "s"},
      {"m,x,y,vx,vy\nkg,km,km,km/s,km/s", 6.6743e-20, "s"},
      {"m/Msol,x/pc,y/pc,vx (km/s),vy (km/s)", 4.30092e-3, "pc/(km/s)"},
  }));
  const test::ScratchFolder folder;
  const nbody::Units units = nbody::read_bodies(folder.write("t", header + "\n1,0,0,0,0\n")).units;
  REQUIRE(units.gravity());
  CHECK(*units.gravity() == Approx(gravity).epsilon(1e-5));
  CHECK(units.time() == time);
}

TEST_CASE("other people's tables of bodies are read") {
  const std::vector<Body> plummer = nbody::read_bodies(test::shared_data("nbody/input16")).bodies;
  CHECK(plummer.size() == 16);
  CHECK(plummer[0].mass == 0.0625);
  CHECK(plummer[0].position.x == 0.214835865608654947);
  CHECK(nbody::read_bodies(test::shared_data("nbody/dubinski_1025.tab")).bodies.size() == 1025);

  const auto horizons = test::shared_data("nbody/horizons_solar_system_2000-2025.csv");
  CHECK_THROWS_WITH(nbody::read_bodies(horizons), Contains(":3: ") && Contains("on line 2"));
  CHECK(nbody::read_bodies(horizons, {.where = "date=2451544.5"}).bodies.size() == 10);
}
