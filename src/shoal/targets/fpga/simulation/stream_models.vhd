-- Sends a file's elements to an AXI4-Stream port, pausing at random.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

entity ${name}_tb_source is
  generic (path : string; size, frames, stall_percent, seed : natural);
  port (
    clk, rst, tready : in std_logic;
    tdata : out std_logic_vector;
    tvalid, tlast, done : out std_logic := '0'
  );
end entity;

architecture model of ${name}_tb_source is
begin
  process
    file elements : text open read_mode is path;
    variable row : line;
    variable bits : std_logic_vector(8 * ((tdata'length + 7) / 8) - 1 downto 0);
    variable random : positive := seed mod 65536 + 1;
  begin
    tdata <= (tdata'range => '0');
    wait until rising_edge(clk) and rst = '0';
    for frame in 1 to frames loop
      for position in 1 to size loop
        readline(elements, row);
        hread(row, bits);
        loop
          random := random * 75 mod 65537;
          exit when random mod 100 >= stall_percent;
          tvalid <= '0';
          tdata <= not bits(tdata'length - 1 downto 0);  -- must be ignored
          wait until rising_edge(clk);
        end loop;
        tvalid <= '1';
        tdata <= bits(tdata'length - 1 downto 0);
        tlast <= '1' when position = size else '0';
        wait until rising_edge(clk) and tready = '1';
      end loop;
    end loop;
    tvalid <= '0';
    done <= '1';
    wait;
  end process;
end architecture;

-- Takes elements from an AXI4-Stream port, pausing at random, and checks the protocol.
-- It compares them with a file or, when recording, writes that file.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use std.textio.all;

entity ${name}_tb_sink is
  generic (
    port_name, path : string;
    size, frames, stall_percent, seed : natural;
    recording, is_float, is_endless : boolean;
    tolerance : real
  );
  port (
    clk, rst, tvalid, tlast : in std_logic;
    tdata : in std_logic_vector;
    tready, done : out std_logic := '0'
  );
end entity;

architecture model of ${name}_tb_sink is
  subtype word is std_logic_vector(8 * ((tdata'length + 7) / 8) - 1 downto 0);
  subtype float32 is unsigned(31 downto 0);

  function value_of(x : float32) return real is
    constant exponent : natural := to_integer(x(30 downto 23));
    variable value : real := real(to_integer(x(22 downto 0)));
  begin
    if exponent > 0 then
      value := value + 2.0 ** 23;
    end if;
    value := value * 2.0 ** (maximum(exponent, 1) - 150);
    if x(31) = '1' then
      return -value;
    end if;
    return value;
  end function;

  function floats_agree(a, b : float32) return boolean is
    constant infinity : natural := 16#7F800000#;
  begin
    if a(30 downto 0) >= infinity or b(30 downto 0) >= infinity then
      return a(30 downto 0) > infinity and b(30 downto 0) > infinity;  -- any NaN equals any other
    end if;
    return tolerance > 0.0 and abs (value_of(a) - value_of(b)) <= tolerance;
  end function;
begin
  process
    file elements : text;
    variable row : line;
    variable found, expected : word;
    variable random : positive := seed mod 65536 + 1;
    variable was_offered : boolean;
  begin
    if recording then
      file_open(elements, path, write_mode);
    else
      file_open(elements, path, read_mode);
    end if;
    wait until rising_edge(clk) and rst = '0';
    for frame in 0 to frames - 1 loop
      for position in 0 to size - 1 loop
        was_offered := false;
        loop
          random := random * 75 mod 65537;
          tready <= '1' when random mod 100 >= stall_percent else '0';
          wait until rising_edge(clk);
          assert not is_x(tvalid) report port_name & ": tvalid is undefined" severity failure;
          assert not was_offered or (tvalid = '1' and tdata = found(tdata'length - 1 downto 0))
            report port_name & ": the element changed while it was stalled" severity failure;
          if tvalid = '1' then
            assert not is_x(tdata) report port_name & ": tdata is undefined" severity failure;
            assert not is_x(tlast) and (tlast = '1') = (position = size - 1)
              report port_name & ": tlast is wrong" severity failure;
            was_offered := true;
            found := std_logic_vector(resize(unsigned(tdata), word'length));
            exit when tready = '1';
          end if;
        end loop;
        if recording then
          hwrite(row, found);
          writeline(elements, row);
        else
          readline(elements, row);
          hread(row, expected);
          assert found = expected or (is_float
              and floats_agree(resize(unsigned(found), 32), resize(unsigned(expected), 32)))
            report port_name & ": mismatch in element " & to_string(position) & " of frame "
              & to_string(frame) & ": expected " & to_hstring(expected) & ", found "
              & to_hstring(found)
            severity failure;
        end if;
      end loop;
    end loop;
    file_close(elements);
    done <= '1';
    tready <= '1' when is_endless else '0';  -- a full port would hold up the other outputs
    wait until rising_edge(clk) and tvalid = '1';
    assert is_endless report port_name & ": an element follows the last frame" severity failure;
    wait;
  end process;
end architecture;
