// Windows PowerShell 5.1 compiles C# 5, so nothing newer is used here.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Globalization;
using System.Runtime.InteropServices;
using System.Text;

public delegate bool WindowVisitor(IntPtr window, IntPtr unused);
public delegate bool MonitorVisitor(IntPtr monitor, IntPtr context, ref Edges edges, IntPtr unused);
public struct Edges { public int Left, Top, Right, Bottom; }
public struct MouseInput { public int X, Y, Data; public uint Flags, Time; public IntPtr Extra; }
public struct KeyInput { public ushort Key, Scan; public uint Flags, Time; public IntPtr Extra; }
[StructLayout(LayoutKind.Explicit)]
public struct AnyInput { [FieldOffset(0)] public MouseInput Mouse; [FieldOffset(0)] public KeyInput Keyboard; }
public struct Input { public uint Kind; public AnyInput Of; }

public static class Desktop {
  const uint Extended = 1, KeyUp = 2, Unicode = 4;
  const int ButtonsSwapped = 23, FrameBounds = 9, Cloaked = 14, Restore = 9;
  const string Blocked =
    "Windows did not take the input. The screen may be locked, or an administrator prompt is showing.";

  // PowerShell's manifest has already settled the process's DPI awareness, so only the thread's can be raised.
  public static void UseRealPixels() {
    try { Native.SetThreadDpiAwarenessContext(new IntPtr(-3)); }
    catch (EntryPointNotFoundException) { Native.SetProcessDPIAware(); }
  }

  // Left, top, width and height of the rectangle around all monitors.
  public static int[] Bounds() {
    return new int[] {
      Native.GetSystemMetrics(76), Native.GetSystemMetrics(77), Native.GetSystemMetrics(78), Native.GetSystemMetrics(79)
    };
  }

  public static string Monitors() {
    var rows = new List<string>();
    MonitorVisitor visit = (IntPtr monitor, IntPtr context, ref Edges edges, IntPtr unused) => {
      rows.Add(Numbers(edges.Left, edges.Top, edges.Right - edges.Left, edges.Bottom - edges.Top));
      return true;
    };
    Native.EnumDisplayMonitors(IntPtr.Zero, IntPtr.Zero, visit, IntPtr.Zero);
    return string.Join(";", rows.ToArray());
  }

  public static string Numbers(params int[] values) {
    return string.Join(" ", Array.ConvertAll(values, value => value.ToString(CultureInfo.InvariantCulture)));
  }

  public static string Encode(string text) { return Convert.ToBase64String(Encoding.UTF8.GetBytes(text)); }

  static bool Send(params Input[] inputs) {
    return Native.SendInput((uint)inputs.Length, inputs, Marshal.SizeOf(typeof(Input))) == inputs.Length;
  }

  static Input Mouse(uint flags, int data) {
    Input input = new Input();
    input.Of.Mouse.Flags = flags;
    input.Of.Mouse.Data = data;
    return input;
  }

  static Input Key(int key, int scan, uint flags) {
    Input input = new Input();
    input.Kind = 1;
    input.Of.Keyboard.Key = (ushort)key;
    input.Of.Keyboard.Scan = (ushort)scan;
    input.Of.Keyboard.Flags = flags;
    return input;
  }

  // Without the extended flag, the arrows and their neighbours would be the number pad's.
  static Input VirtualKey(int key, uint flags) {
    bool extended = (key >= 0x21 && key <= 0x2E) || (key >= 0x5B && key <= 0x5D);
    return Key(key, (int)Native.MapVirtualKeyW((uint)key, 0), flags | (extended ? Extended : 0));
  }

  // SetCursorPos is exact on every monitor; the empty move after it is for apps that only watch input events.
  public static void Move(int x, int y) {
    if (!Native.SetCursorPos(x, y) || !Send(Mouse(1, 0))) throw new Exception(Blocked);
  }

  // Button 0 is the one that selects, 1 the one for menus, 2 the middle one.
  public static void Button(int button, bool down) {
    if (button < 2 && Native.GetSystemMetrics(ButtonsSwapped) != 0) button = 1 - button;
    if (!Send(Mouse((down ? 2u : 4u) << (2 * button), 0))) throw new Exception(Blocked);
  }

  public static void Wheel(bool horizontal, int notches) {
    if (!Send(Mouse(horizontal ? 0x1000u : 0x800u, 120 * notches))) throw new Exception(Blocked);
  }

  public static void Type(string text) {
    List<Input> inputs = new List<Input>();
    foreach (char unit in text) {
      int key = unit == 10 ? 0x0D : unit == 9 ? 0x09 : 0;
      foreach (uint flags in new uint[] { 0, KeyUp })
        inputs.Add(key == 0 ? Key(0, unit, Unicode | flags) : VirtualKey(key, flags));
    }
    if (!Send(inputs.ToArray())) throw new Exception(Blocked);
  }

  // Virtual keys, and then a character if there is one, by the layout of the window in front.
  public static void Press(int[] virtualKeys, string character) {
    List<int> keys = new List<int>(virtualKeys);
    if (character != "") {
      uint process;
      uint thread = Native.GetWindowThreadProcessId(Native.GetForegroundWindow(), out process);
      IntPtr layout = Native.GetKeyboardLayout(thread);
      int found = character.Length == 1 ? Native.VkKeyScanExW(character[0], layout) : -1;
      if (found == -1 && keys.Count == 0) { Type(character); return; }
      // Shortcuts keep their Latin letters under a Cyrillic or Greek layout.
      if (found == -1 && character[0] >= 'a' && character[0] <= 'z') found = character[0] - 32;
      if (found == -1) throw new Exception("The keyboard layout has no such key, so nothing was pressed.");
      for (int bit = 0; bit < 3; bit++)
        if ((found & (0x100 << bit)) != 0 && !keys.Contains(0x10 + bit)) keys.Add(0x10 + bit);
      keys.Add(found & 0xFF);
    }
    List<Input> inputs = keys.ConvertAll(key => VirtualKey(key, 0));
    keys.Reverse();
    List<Input> releases = keys.ConvertAll(key => VirtualKey(key, KeyUp));
    inputs.AddRange(releases);
    if (Send(inputs.ToArray())) return;
    Send(releases.ToArray());
    throw new Exception(Blocked);
  }

  static string AppOf(IntPtr window) {
    uint process;
    Native.GetWindowThreadProcessId(window, out process);
    try { return Process.GetProcessById((int)process).ProcessName; } catch (Exception) { return ""; }
  }

  // A cloaked window is a suspended Store app, or on another virtual desktop.
  public static string Windows() {
    List<string> rows = new List<string>();
    IntPtr front = Native.GetForegroundWindow();
    Native.EnumWindows(delegate(IntPtr window, IntPtr unused) {
      StringBuilder title = new StringBuilder(512);
      if (!Native.IsWindowVisible(window) || Native.GetWindowTextW(window, title, title.Capacity) == 0) return true;
      int cloaked;
      Edges edges;
      if (Native.DwmGetWindowAttribute(window, Cloaked, out cloaked, 4) != 0) cloaked = 0;
      if (Native.DwmGetWindowAttribute(window, FrameBounds, out edges, 16) != 0)
        Native.GetWindowRect(window, out edges);
      string numbers = Numbers(
        (int)window.ToInt64(), edges.Left, edges.Top, edges.Right - edges.Left, edges.Bottom - edges.Top,
        window == front ? 1 : 0, cloaked == 0 && !Native.IsIconic(window) ? 1 : 0);
      rows.Add(numbers + "," + Encode(AppOf(window)) + "," + Encode(title.ToString()));
      return true;
    }, IntPtr.Zero);
    return string.Join(";", rows.ToArray());
  }

  // Windows lets only the process that gave the last input change the foreground, and an empty move counts.
  public static void Focus(int id) {
    IntPtr window = new IntPtr(id);
    if (Native.IsIconic(window)) Native.ShowWindowAsync(window, Restore);
    Send(Mouse(1, 0));
    Native.SetForegroundWindow(window);
  }
}
