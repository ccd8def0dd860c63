# Builds the harness as a program, and as a library for the C# host. The runner calls this with
# OUT (the build folder), LIBRARY (the folder of libambit.so) and HECS (that peer's static library).

SOURCES := $(filter-out main.cpp,$(wildcard *.cpp contenders/*.cpp))
OBJECTS := $(SOURCES:%.cpp=$(OUT)/%.o)

CXXFLAGS := -std=c++17 -O3 -march=native -fno-math-errno -DNDEBUG -fPIC -fvisibility=hidden \
	-Wall -Wextra -Werror -MMD -MP -I../../include
# LD_LIBRARY_PATH comes before a RUNPATH, so another build of Ambit can be put in its place.
LDLIBS := $(HECS) -L$(LIBRARY) -Wl,--enable-new-dtags,-rpath,$(LIBRARY) -lambit \
	-lBulletCollision -lLinearMath -lembree3 -pthread -ldl

.PHONY: all
all: $(OUT)/harness $(OUT)/libharness.so

$(OUT)/harness: $(OUT)/main.o $(OBJECTS) $(HECS)
	$(CXX) $(filter %.o,$^) $(LDLIBS) -o $@

$(OUT)/libharness.so: $(OBJECTS) $(HECS)
	$(CXX) -shared $(OBJECTS) $(LDLIBS) -o $@

$(OUT)/%.o: %.cpp Makefile
	@mkdir -p $(@D)
	$(CXX) $(CXXFLAGS) -c $< -o $@

# Boost's sort of a node of 4 trips this warning, in a branch that cannot be taken.
$(OUT)/contenders/boost_rtree.o: CXXFLAGS += -DBOOST_ALLOW_DEPRECATED_HEADERS -Wno-array-bounds
# Bullet's own headers trip this warning once they are inlined.
$(OUT)/contenders/bullet_dbvt.o: CXXFLAGS += -Wno-maybe-uninitialized \
	$(patsubst -I%,-isystem %,$(shell pkgconf --cflags-only-I bullet))

-include $(OBJECTS:.o=.d) $(OUT)/main.d
